file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(rouse_common STATIC ${sources})
target_link_libraries(rouse_common PUBLIC PkgConfig::JANSSON)
