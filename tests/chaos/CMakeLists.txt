set(ROUSE_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python with pytest and pytest-xdist")

add_test(NAME chaos-checker
    COMMAND ${ROUSE_PYTHON} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})

# Two rounds of every fault for each daemon. Its leases are short, so it has the machine to itself.
add_test(NAME chaos COMMAND ${ROUSE_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/chaos.py --faults 32)
set_tests_properties(chaos PROPERTIES
    ENVIRONMENT "ROUSE_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/e2e"
    RUN_SERIAL ON
    TIMEOUT 300)

# One round for each machine. libfaketime and AddressSanitizer do not go together.
if(NOT ROUSE_SANITIZE)
    add_test(NAME chaos-postgres
        COMMAND ${ROUSE_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/chaos.py --postgres --faults 39)
    set_tests_properties(chaos-postgres PROPERTIES
        ENVIRONMENT "ROUSE_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/e2e"
        RUN_SERIAL ON
        SKIP_RETURN_CODE 77
        TIMEOUT 300)
endif()
