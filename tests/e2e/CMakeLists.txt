# Debian's own Python is the one that has Debian's pytest.
set(ROUSE_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python with pytest and pytest-xdist")

set(pytest ${ROUSE_PYTHON} -B -m pytest -q)
set(dashboard ${CMAKE_CURRENT_SOURCE_DIR}/test_dashboard.py)

# The tests mostly wait, so more of them run at once than there are processors.
set(suite ${pytest} -n 4 ${CMAKE_CURRENT_SOURCE_DIR} --ignore ${dashboard})

function(rouse_e2e_test name)
    add_test(NAME ${name} COMMAND ${ARGN})
    set_tests_properties(${name} PROPERTIES
        ENVIRONMENT "ROUSE_BUILD=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE=1"
        PROCESSORS 2
        TIMEOUT 900)
endfunction()

rouse_e2e_test(e2e ${suite})
if(NOT ROUSE_SANITIZE)
    # Once more with each test's store on PostgreSQL, and with the tests that need one.
    rouse_e2e_test(e2e-postgres ${ROUSE_WITH_POSTGRES} ${suite})

    # One browser serves all of these, and the pages are the same in every build.
    rouse_e2e_test(dashboard ${pytest} ${dashboard})
endif()
