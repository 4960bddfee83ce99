include(http/files.cmake)

add_library(rouse_host STATIC
    access.c backlog.c call.c channel.c crowding.c detection.c dispatch.c drain.c host.c inspect.c
    intake.c lease.c link.c logbook.c mailbox.c metrics.c move.c peer.c pool.c quota.c recovery.c
    recycle.c registration.c reload.c report.c request.c run.c save.c service.c skip.c status.c
    steer.c storage.c survey.c sweep.c tally.c tenure.c timer.c token.c waiter.c worker.c
    copying.c presence.c
    backup.c purge.c schedule.c timetable.c
    http/exchange.c http/files.c http/http.c http/query.c http/response.c http/route.c
    http/visitor.c
)
target_include_directories(rouse_host PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(rouse_host PUBLIC rouse_config rouse_common
                      PRIVATE rouse_flow rouse_store PkgConfig::LIBEVENT)
