set(packaging ${PROJECT_SOURCE_DIR}/tools/packaging)
install(PROGRAMS ${packaging}/mount.fuse.hcafs DESTINATION ${CMAKE_INSTALL_SBINDIR})
install(PROGRAMS ${PROJECT_SOURCE_DIR}/tools/hcafs-collect DESTINATION ${CMAKE_INSTALL_BINDIR})
install(FILES ${packaging}/hcafs.bash
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME hcafs)
install(FILES ${packaging}/hcafs@.service DESTINATION lib/systemd/system)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY ${packaging}/kubernetes DESTINATION ${CMAKE_INSTALL_DATADIR}/hcafs)
install(DIRECTORY docs man DESTINATION ${CMAKE_INSTALL_DOCDIR} PATTERN CMakeLists.txt EXCLUDE)

# The test libraries go where Debian keeps Python modules and Go sources.
set(testing ${PROJECT_SOURCE_DIR}/tools/testing)
set(python_modules lib/python3/dist-packages)
install(DIRECTORY ${testing}/python/pytest_hcafs DESTINATION ${python_modules}
  PATTERN __pycache__ EXCLUDE)
install(DIRECTORY ${testing}/go/ DESTINATION ${CMAKE_INSTALL_DATADIR}/gocode/src/hcafs.dev/hcafstest)

# pytest finds the plugin through this metadata, which pip would make from pyproject.toml.
set(metadata ${PROJECT_BINARY_DIR}/python/pytest_hcafs-${PROJECT_VERSION}.dist-info)
file(CONFIGURE OUTPUT ${metadata}/METADATA
  CONTENT "Metadata-Version: 2.1\nName: pytest-hcafs\nVersion: ${PROJECT_VERSION}\n")
file(CONFIGURE OUTPUT ${metadata}/entry_points.txt
  CONTENT "[pytest11]\npytest_hcafs = pytest_hcafs\n")
install(DIRECTORY ${metadata} DESTINATION ${python_modules})
