file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(rouse_cli_script STATIC ${sources})
target_link_libraries(rouse_cli_script PUBLIC rouse_cli_base PRIVATE Threads::Threads)
