set(folder ${CMAKE_INSTALL_LIBEXECDIR}/rouse)

add_executable(rouse-script-worker main.c program.c script.c script_log.c stored.c sweep.c)
target_link_libraries(rouse-script-worker PRIVATE rouse_session)
set_target_properties(rouse-script-worker PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
install(TARGETS rouse-script-worker DESTINATION ${folder})
