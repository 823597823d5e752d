# The targets behind tools/dist. Neither is built unless it is asked for.

# The static program is the ordinary one's objects, linked again. The layers are named as files,
# because as targets they would bring their shared libraries along.
get_property(layers GLOBAL PROPERTY HCAFS_LAYERS)
list(TRANSFORM layers REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE archives)
add_executable(hcafs_static EXCLUDE_FROM_ALL $<TARGET_OBJECTS:tools_hcafs>
  tools/packaging/static_fmt.cpp tools/packaging/static_spdlog.cpp)
add_dependencies(hcafs_static ${layers})
set_target_properties(hcafs_static PROPERTIES UNITY_BUILD OFF)
target_compile_definitions(hcafs_static PRIVATE
  $<TARGET_PROPERTY:spdlog::spdlog,INTERFACE_COMPILE_DEFINITIONS>)
target_link_options(hcafs_static PRIVATE -static-pie -pthread LINKER:--gc-sections,-z,relro,-z,now)
# A library that is added here also needs its notice: see tools/packaging/notices.
target_link_libraries(hcafs_static PRIVATE -Wl,--start-group ${archives} -Wl,--end-group
  -lfuse3 -lseccomp -lboost_filesystem -lyaml-cpp -larchive -lnettle -llzma -lzstd -lbz2 -lz)

add_custom_target(dist
  COMMAND ${PROJECT_SOURCE_DIR}/tools/packaging/pack
    ${PROJECT_BINARY_DIR} ${PROJECT_VERSION} ${PROJECT_SOURCE_DIR}/dist
  VERBATIM)
add_dependencies(dist hcafs_static hcafs man)
