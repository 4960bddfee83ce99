file(GLOB sources CONFIGURE_DEPENDS *.c)
rouse_unit_test(flow SOURCES ${sources} LIBRARIES rouse_flow)
