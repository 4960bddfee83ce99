# Man pages and bash completion, made from `rouse --help --json` and docs/.
set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(out ${CMAKE_CURRENT_BINARY_DIR})

add_custom_command(OUTPUT rouse.1 roused.8 roused.conf.5
    COMMAND ${here}/make-pages $<TARGET_FILE:rouse> ${out}
    DEPENDS rouse make-pages ../docs/commands.md ../docs/configuration.md ../docs/daemon.md
    VERBATIM)
add_custom_command(OUTPUT rouse.bash
    COMMAND ${here}/make-completion $<TARGET_FILE:rouse> ${out}/rouse.bash
    DEPENDS rouse make-completion completion.bash
    VERBATIM)
add_custom_target(man ALL DEPENDS rouse.1 roused.8 roused.conf.5 rouse.bash)

install(FILES ${out}/rouse.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${out}/roused.conf.5 DESTINATION ${CMAKE_INSTALL_MANDIR}/man5)
install(FILES ${out}/roused.8 DESTINATION ${CMAKE_INSTALL_MANDIR}/man8)
install(FILES ${out}/rouse.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
    RENAME rouse)
