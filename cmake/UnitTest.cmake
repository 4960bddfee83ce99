pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)

# rouse_unit_test(NAME SOURCES file... LIBRARIES target...) adds a Criterion program, test-NAME.
function(rouse_unit_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
    add_executable(test-${name} ${arg_SOURCES})
    target_link_libraries(test-${name} PRIVATE ${arg_LIBRARIES} PkgConfig::CRITERION)
    target_compile_options(test-${name} PRIVATE -Wno-missing-prototypes -Wno-format-zero-length)
    # Criterion finds its tests in sections that nothing refers to.
    target_link_options(test-${name} PRIVATE -Wl,--no-gc-sections)
    set_target_properties(test-${name} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    add_test(NAME ${name} COMMAND test-${name})
    set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION "Tested: 0 ;LeakSanitizer")
endfunction()
