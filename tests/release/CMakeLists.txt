# The tests that hold today's programs to release 1.0. They build it when they first run.
if(NOT ROUSE_SANITIZE)
    rouse_e2e_test(release ${ROUSE_WITH_POSTGRES}
        ${ROUSE_PYTHON} -B -m pytest -q -n 4 ${CMAKE_CURRENT_SOURCE_DIR})
endif()
