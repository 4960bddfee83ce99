# Debian's own Python is the one that has Debian's pytest.
set(ROUSE_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python with pytest and pytest-xdist")

# The tests mostly wait, so more of them run at once than there are processors.
add_test(NAME e2e COMMAND ${ROUSE_PYTHON} -B -m pytest -q -n 4 ${CMAKE_CURRENT_SOURCE_DIR}
    --ignore ${CMAKE_CURRENT_SOURCE_DIR}/test_dashboard.py)
set_tests_properties(e2e PROPERTIES
    ENVIRONMENT "ROUSE_BUILD=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE=1"
    TIMEOUT 900)

# Once more with each test's store on PostgreSQL, and with the tests that need one.
if(NOT ROUSE_SANITIZE)
    add_test(NAME e2e-postgres
        COMMAND ${ROUSE_WITH_POSTGRES} ${ROUSE_PYTHON} -B -m pytest -q -n 4
            ${CMAKE_CURRENT_SOURCE_DIR} --ignore ${CMAKE_CURRENT_SOURCE_DIR}/test_dashboard.py)
    set_tests_properties(e2e-postgres PROPERTIES
        ENVIRONMENT "ROUSE_BUILD=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE=1"
        TIMEOUT 900)
endif()

# One browser serves all of these, and the pages are the same in every build.
if(NOT ROUSE_SANITIZE)
    add_test(NAME dashboard
        COMMAND ${ROUSE_PYTHON} -B -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/test_dashboard.py)
    set_tests_properties(dashboard PROPERTIES
        ENVIRONMENT "ROUSE_BUILD=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE=1"
        TIMEOUT 600)
endif()
