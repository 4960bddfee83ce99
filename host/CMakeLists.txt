add_library(rouse_host STATIC
    access.c call.c channel.c detection.c dispatch.c host.c http.c inspect.c intake.c
    lease.c link.c mailbox.c peer.c pool.c recovery.c report.c request.c run.c save.c service.c
    status.c steer.c storage.c survey.c tenure.c timer.c token.c waiter.c worker.c
)
target_link_libraries(rouse_host PUBLIC rouse_config rouse_common
                      PRIVATE rouse_flow rouse_store PkgConfig::LIBEVENT)
