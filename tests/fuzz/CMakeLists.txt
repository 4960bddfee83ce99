# libFuzzer targets, built with Clang and run by ./dev fuzz. Each NAME.seeds has a NAME.c.
option(ROUSE_FUZZ "Build the libFuzzer targets (needs Clang)" OFF)
if(NOT ROUSE_FUZZ)
    return()
endif()

add_custom_target(fuzzers)
foreach(name config cron duration frame link request text timestamp)
    add_executable(fuzz-${name} ${name}.c)
    target_link_libraries(fuzz-${name} PRIVATE rouse_config)
    target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
    set_target_properties(fuzz-${name} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    add_dependencies(fuzzers fuzz-${name})
endforeach()
target_link_libraries(fuzz-link PRIVATE rouse_activator)
