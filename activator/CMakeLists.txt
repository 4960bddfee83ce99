add_library(rouse_activator STATIC
    activation.c
    activator.c
    admission.c
    application.c
    cgroup.c
    children.c
    containment.c
    environment.c
    hostlink.c
    installation.c
    keeper.c
    orders.c
    roster.c
    run_folder.c
    spawn.c
    target.c
    throttle.c)
target_link_libraries(rouse_activator PUBLIC rouse_config rouse_common PkgConfig::LIBEVENT)
if(ROUSE_SANITIZE)
    target_compile_definitions(rouse_activator PRIVATE ROUSE_SANITIZE)
endif()

add_executable(roused main.c)
target_link_libraries(roused PRIVATE rouse_activator rouse_host)
install(TARGETS roused)
