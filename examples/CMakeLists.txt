# Each C example is built into a folder of its own, with its config beside it.
foreach(example experiments order)
    add_executable(example-${example} ${example}/${example}.c)
    target_link_libraries(example-${example} PRIVATE rouse_static)
    set_target_properties(example-${example} PROPERTIES
        OUTPUT_NAME ${example} RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${example})
    configure_file(${example}/c.conf ${example}/c.conf COPYONLY)
endforeach()

add_subdirectory(demo)
