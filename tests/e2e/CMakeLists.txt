# Debian's own Python is the one that has Debian's pytest.
set(ROUSE_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python with pytest and pytest-xdist")

# Each of pytest's processes would take seconds to compile the tests, so they may keep bytecode.
set(pytest ${ROUSE_PYTHON} -m pytest -q)
file(GLOB dashboard CONFIGURE_DEPENDS test_dashboard*.py)

# The tests mostly wait, so more of them run at once than there are processors.
set(suite ${pytest} -n 4 ${CMAKE_CURRENT_SOURCE_DIR} --ignore-glob
          ${CMAKE_CURRENT_SOURCE_DIR}/test_dashboard*.py)

function(rouse_e2e_test name)
    add_test(NAME ${name} COMMAND ${ARGN})
    set_tests_properties(${name} PROPERTIES
        ENVIRONMENT "ROUSE_BUILD=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE="
        PROCESSORS 2
        TIMEOUT 900)
endfunction()

# e2e_files(VARIABLE PREFIX NAME...) lists the files test_NAME.py, each after PREFIX.
function(e2e_files variable prefix)
    list(TRANSFORM ARGN REPLACE ".+" "${prefix}${CMAKE_CURRENT_SOURCE_DIR}/test_\\0.py")
    set(${variable} ${ARGN} PARENT_SCOPE)
endfunction()

# A sanitizer makes each process many times slower to start. So the suite is in two parts, and
# `./dev test` gives the sanitizers this one, which has the most C for its time.
set(core c_branches c_client c_stopping c_worker conformance http_access http_api lists locks
         secrets streams tls tokens webhooks wire)
e2e_files(core_files "" ${core})
e2e_files(without_core --ignore= ${core})
rouse_e2e_test(e2e-core ${pytest} -n 4 ${core_files} -k "not script-replaying")
rouse_e2e_test(e2e-rest ${suite} ${without_core})

# These start `rouse` anew for each operation of each replay, so they are left out of the core.
rouse_e2e_test(e2e-replays ${pytest} -n 2 ${CMAKE_CURRENT_SOURCE_DIR}/test_conformance.py
               -k script-replaying)

if(NOT ROUSE_SANITIZE)
    # The suite runs once more with each test's store on PostgreSQL. That leaves out the files about
    # a library, the CLI or the activator, which do the same on either store.
    e2e_files(same_on_both --ignore=
        activation c_branches c_client c_examples c_outliving c_stopping c_worker c_workflow
        capture cli_init cli_usage command dev examples fixtures fork grants growth harness http_access
        import_crontab install isolation library_steps manual middleware no_children node_replay
        node_values node_worker node_workflow output python_async python_async_application
        python_polyglot python_typed python_values python_worker python_workflow remote script
        script_functions script_pipelines script_rejoin script_stops script_worker status_socket
        storefront supervision systemd terminal tls transactions units wire)

    # These depend least on the kind of store. To fit CI's time, they run on PostgreSQL only when
    # they are picked out, as by `./dev test -R postgres`.
    set(more
        addresses budget certificates check cli cli_admin coming_from control daemon edits embedded
        floods flow flow_undo http_api limits manual_clock monitoring nightly_backup paths payout
        permissions portable privilege real_cron releases reload repair restart run scaling
        schedule_changes secrets seen survivors tokens types unread webhooks)
    e2e_files(more_files "" ${more})
    e2e_files(without_more --ignore= ${more})
    rouse_e2e_test(e2e-postgres ${ROUSE_WITH_POSTGRES} ${suite} ${same_on_both} ${without_more})
    rouse_e2e_test(e2e-postgres-more ${ROUSE_WITH_POSTGRES} ${pytest} -n 4 ${more_files})

    # The pages are the same in every build. Each test runs once, and one browser serves many: the
    # main paths in Firefox on SQLite, and the others in Chromium on PostgreSQL, with two machines.
    # `./dev browsers` runs them all in each browser on each store.
    rouse_e2e_test(dashboard-postgres ${ROUSE_WITH_POSTGRES} ${pytest} ${dashboard} -m "not main_path")
    rouse_e2e_test(dashboard env ROUSE_BROWSER=firefox ${pytest} ${dashboard} -m main_path)
endif()
