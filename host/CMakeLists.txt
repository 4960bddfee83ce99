add_library(rouse_host STATIC
    access.c call.c channel.c crowding.c detection.c dispatch.c drain.c host.c http.c inspect.c
    intake.c lease.c link.c logbook.c mailbox.c move.c peer.c pool.c quota.c recovery.c recycle.c
    registration.c reload.c report.c request.c run.c save.c service.c skip.c status.c steer.c
    storage.c survey.c sweep.c tenure.c timer.c token.c waiter.c worker.c
)
target_link_libraries(rouse_host PUBLIC rouse_config rouse_common
                      PRIVATE rouse_flow rouse_store PkgConfig::LIBEVENT)
