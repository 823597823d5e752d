set(packaging ${PROJECT_SOURCE_DIR}/tools/packaging)
install(PROGRAMS ${packaging}/mount.fuse.hcafs DESTINATION ${CMAKE_INSTALL_SBINDIR})
install(PROGRAMS ${PROJECT_SOURCE_DIR}/tools/hcafs-collect DESTINATION ${CMAKE_INSTALL_BINDIR})
install(FILES ${packaging}/hcafs.bash
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME hcafs)
install(FILES ${packaging}/hcafs@.service DESTINATION lib/systemd/system)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY ${packaging}/kubernetes DESTINATION ${CMAKE_INSTALL_DATADIR}/hcafs)
install(DIRECTORY docs man DESTINATION ${CMAKE_INSTALL_DOCDIR} PATTERN CMakeLists.txt EXCLUDE)
