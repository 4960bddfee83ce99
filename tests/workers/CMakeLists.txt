# Programs on librouse for the end-to-end tests. One is linked with each kind of library.
add_executable(c-worker worker.c basics.c branches.c)
target_link_libraries(c-worker PRIVATE rouse_shared)

add_executable(c-client client.c)
target_link_libraries(c-client PRIVATE rouse_static)

set_target_properties(c-worker c-client PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_compile_options(c-worker PRIVATE -Wno-unused-parameter)
