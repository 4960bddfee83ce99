# Programs on librouse for the end-to-end tests. One is linked statically.
add_compile_options(-Wno-unused-parameter)

add_executable(c-worker worker.c basics.c branches.c running.c)
target_link_libraries(c-worker PRIVATE rouse_shared)

add_executable(c-conformance conformance.c)
target_link_libraries(c-conformance PRIVATE rouse_shared)

add_executable(c-application application.c)
target_link_libraries(c-application PRIVATE rouse_shared)

add_executable(c-client client.c)
target_link_libraries(c-client PRIVATE rouse_static)

set_target_properties(c-worker c-conformance c-application c-client PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# Shells and interpreters load this too, so it cannot depend on a sanitizer's library.
add_library(no-children MODULE no_children.c)
target_compile_options(no-children PRIVATE -fno-builtin -fno-sanitize=all)
target_link_options(no-children PRIVATE -fno-sanitize=all)
set_target_properties(no-children PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
