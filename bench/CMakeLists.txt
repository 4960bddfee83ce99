add_executable(bench-worker rouse/worker.c)
target_link_libraries(bench-worker PRIVATE rouse_static)
set_target_properties(bench-worker PROPERTIES
    OUTPUT_NAME worker RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(scale-worker scale/worker.c)
target_link_libraries(scale-worker PRIVATE rouse_static)
set_target_properties(scale-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# The tests use this too. It is here because the benchmarks are built without them.
add_library(stall MODULE ../tests/workers/stall.c)
target_compile_options(stall PRIVATE -U_FORTIFY_SOURCE -fno-sanitize=all)
set_target_properties(stall PROPERTIES
    C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
