rouse_unit_test(activator
    SOURCES test_admission.c test_environment.c test_throttle.c
    LIBRARIES rouse_activator)
