rouse_unit_test(activator
    SOURCES test_admission.c test_environment.c test_host_link.c test_throttle.c test_worker_table.c
    LIBRARIES rouse_activator)
