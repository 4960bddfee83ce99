add_executable(census census.c)
target_link_libraries(census PRIVATE rouse_static)
set_target_properties(census PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
