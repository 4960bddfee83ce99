add_library(rouse_activator STATIC
    activation.c
    activator.c
    admission.c
    application.c
    audit.c
    cgroup.c
    children.c
    containment.c
    controllers.c
    environment.c
    folders.c
    forking.c
    hostlink.c
    identity.c
    installation.c
    janitor.c
    keeper.c
    limits.c
    manager.c
    orders.c
    output.c
    port.c
    process.c
    reconfigure.c
    remains.c
    roster.c
    run_folder.c
    spawn.c
    target.c
    template.c
    throttle.c)
target_link_libraries(rouse_activator PUBLIC rouse_config rouse_common PkgConfig::LIBEVENT)
if(ROUSE_SANITIZE)
    target_compile_definitions(rouse_activator PRIVATE ROUSE_SANITIZE)
endif()

add_executable(roused main.c)
target_link_libraries(roused PRIVATE rouse_activator rouse_host)
install(TARGETS roused)
