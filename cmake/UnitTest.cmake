pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)

# Put before a test's command, this gives it a private PostgreSQL cluster.
set(ROUSE_WITH_POSTGRES /usr/bin/python3 -B ${PROJECT_SOURCE_DIR}/tests/e2e/harness/postgres.py)

# rouse_unit_test(NAME [LAUNCHER word...] SOURCES file... LIBRARIES target...) adds a Criterion
# program, test-NAME.
function(rouse_unit_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;LAUNCHER")
    add_executable(test-${name} ${arg_SOURCES})
    target_link_libraries(test-${name} PRIVATE ${arg_LIBRARIES} PkgConfig::CRITERION)
    target_compile_options(test-${name} PRIVATE -Wno-missing-prototypes -Wno-format-zero-length)
    # A test's own code runs once, so optimizing it would only slow the build.
    target_compile_options(test-${name} PRIVATE -O0)
    # Criterion finds its tests in sections that nothing refers to.
    target_link_options(test-${name} PRIVATE -Wl,--no-gc-sections)
    set_target_properties(test-${name} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    add_test(NAME ${name} COMMAND ${arg_LAUNCHER} $<TARGET_FILE:test-${name}>)
    set_tests_properties(${name} PROPERTIES LABELS unit
        FAIL_REGULAR_EXPRESSION "Tested: 0 ;LeakSanitizer")
endfunction()
