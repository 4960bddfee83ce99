add_library(rouse_common STATIC
    address.c
    backoff.c
    blob.c
    clock.c
    command.c
    command_undo.c
    cron.c
    cron_parse.c
    duration.c
    error.c
    executable.c
    field.c
    frame.c
    id.c
    instance.c
    launch.c
    log.c
    map.c
    memory.c
    quiet.c
    rundir.c
    text.c
    timestamp.c
    utf8.c
    web.c
    zone.c)
target_link_libraries(rouse_common PUBLIC PkgConfig::JANSSON)
