add_executable(rouse
    admin.c
    catalog.c
    client.c
    code.c
    control.c
    directive.c
    help.c
    history.c
    invocation.c
    list.c
    logs.c
    main.c
    operation.c
    option.c
    output.c
    parallel.c
    run.c
    scope.c
    send.c
    show.c
    source.c
    start.c
    status.c
    step.c
    table.c
    wait.c)
target_link_libraries(rouse PRIVATE rouse_common Threads::Threads)

# Beside rouse, so that `. rouse.sh` finds it through PATH.
configure_file(rouse.sh ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/rouse.sh COPYONLY)

install(TARGETS rouse)
install(FILES rouse.sh TYPE BIN)
