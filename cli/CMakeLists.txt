# What `rouse init` writes becomes rows of {language, name, text}.
set(templates "")
foreach(file
        c/Makefile c/hello.c c/roused.conf
        node/hello.mjs node/package.json node/roused.conf
        python/hello.py python/roused.conf
        sh/hello.sh sh/roused.conf)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS templates/${file})
    file(READ templates/${file} hex HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" escaped ${hex})
    string(REPLACE "/" "\", \"" names ${file})
    string(APPEND templates "{\"${names}\", \"${escaped}\"},\n")
endforeach()
file(CONFIGURE OUTPUT templates.inc CONTENT "@templates@" @ONLY)

add_executable(rouse
    commands/admin.c
    commands/backup.c
    commands/control_bulk.c
    catalog.c
    base/client.c
    script/user_code.c
    commands/control.c
    dashboard/dashboard.c
    script/directive.c
    help.c
    commands/history.c
    commands/init.c
    base/invocation.c
    commands/list.c
    commands/logs.c
    commands/machines.c
    main.c
    script/operation.c
    base/option.c
    base/output.c
    script/parallel.c
    commands/purge.c
    dashboard/http_proxy.c
    base/run_env.c
    commands/schedules.c
    script/scope.c
    commands/send.c
    commands/show.c
    base/payload.c
    commands/start.c
    commands/status.c
    script/step.c
    base/table.c
    commands/top.c
    commands/wait.c)
target_include_directories(rouse PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(rouse PRIVATE rouse_common Threads::Threads)

# Beside rouse, so that `. rouse.sh` finds it through PATH.
configure_file(rouse.sh ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/rouse.sh COPYONLY)

install(TARGETS rouse)
install(FILES rouse.sh TYPE BIN)

# The libraries' sources, which a new project copies. The build folder has links to them.
foreach(part python/rouse node/src node/package.json node/package-lock.json node/tsconfig.json)
    set(source ${PROJECT_SOURCE_DIR}/workers/${part})
    get_filename_component(folder share/rouse/${part} DIRECTORY)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
    file(CREATE_LINK ${source} ${PROJECT_BINARY_DIR}/share/rouse/${part} SYMBOLIC)
    if(IS_DIRECTORY ${source})
        install(DIRECTORY ${source} DESTINATION ${folder} PATTERN __pycache__ EXCLUDE)
    else()
        install(FILES ${source} DESTINATION ${folder})
    endif()
endforeach()
