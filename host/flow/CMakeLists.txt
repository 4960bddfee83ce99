file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(rouse_flow STATIC ${sources})
target_link_libraries(rouse_flow PUBLIC rouse_common)
