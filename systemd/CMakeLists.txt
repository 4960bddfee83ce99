# systemd looks in lib/, whatever the libraries' folder is, under both /usr and /usr/local. It finds
# the units' programs under both too, so nothing here depends on the prefix.
install(FILES roused.service roused.socket DESTINATION lib/systemd/system)
install(FILES user/roused.service user/roused-local.service DESTINATION lib/systemd/user)
install(FILES sysusers.conf DESTINATION lib/sysusers.d RENAME rouse.conf)
install(FILES tmpfiles.conf DESTINATION lib/tmpfiles.d RENAME rouse.conf)
install(FILES system.conf DESTINATION ${CMAKE_INSTALL_DATADIR}/rouse)
