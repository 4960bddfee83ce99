rouse_unit_test(host SOURCES test_detection.c LIBRARIES rouse_host)
