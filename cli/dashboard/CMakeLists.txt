file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(rouse_cli_dashboard STATIC ${sources})
target_link_libraries(rouse_cli_dashboard PUBLIC rouse_cli_base PRIVATE Threads::Threads)
