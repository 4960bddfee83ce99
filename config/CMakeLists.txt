file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(rouse_config STATIC ${sources})
target_link_libraries(rouse_config PUBLIC rouse_common PRIVATE PkgConfig::LIBCONFIG)
target_compile_definitions(rouse_config PRIVATE $<$<BOOL:${ROUSE_SANITIZE}>:ROUSE_SANITIZE>)

# For its headers only: the library is loaded if a service has webhooks.
pkg_check_modules(LIBCRYPTO REQUIRED libcrypto>=3)
target_include_directories(rouse_config SYSTEM PRIVATE ${LIBCRYPTO_INCLUDE_DIRS})
target_link_libraries(rouse_config PRIVATE ${CMAKE_DL_LIBS})

# An example, so that installing never replaces a config that is in use.
install(FILES roused.conf DESTINATION ${CMAKE_INSTALL_DATADIR}/rouse)
