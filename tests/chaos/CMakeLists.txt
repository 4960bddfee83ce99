set(ROUSE_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python with pytest and pytest-xdist")

add_test(NAME chaos-checker
    COMMAND ${ROUSE_PYTHON} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})

# Two rounds of every fault for each daemon. Its leases are short, so it has the machine to itself.
add_test(NAME chaos COMMAND ${ROUSE_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/chaos.py --faults 28)
set_tests_properties(chaos PROPERTIES
    ENVIRONMENT "ROUSE_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/e2e"
    RUN_SERIAL ON
    TIMEOUT 300)
