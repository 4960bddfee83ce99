add_library(rouse_config STATIC
    accounts.c
    compare.c
    config.c
    dropins.c
    group.c
    listen.c
    mistakes.c
    path.c
    permissions.c
    prepare.c
    quantity.c
    schedules.c
    services.c
    settings.c
    source.c
    transfer.c
    value.c)
target_link_libraries(rouse_config PUBLIC rouse_common PRIVATE PkgConfig::LIBCONFIG)
target_compile_definitions(rouse_config PRIVATE $<$<BOOL:${ROUSE_SANITIZE}>:ROUSE_SANITIZE>)

# An example, so that installing never replaces a config that is in use.
install(FILES roused.conf DESTINATION ${CMAKE_INSTALL_DATADIR}/rouse)
