add_executable(bench-worker rouse/worker.c)
target_link_libraries(bench-worker PRIVATE rouse_static)
set_target_properties(bench-worker PROPERTIES
    OUTPUT_NAME worker RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(scale-worker scale/worker.c)
target_link_libraries(scale-worker PRIVATE rouse_static)
set_target_properties(scale-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
