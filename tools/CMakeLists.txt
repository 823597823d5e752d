hcafs_layer(capture USES fs_root
  PRIVATE Boost::filesystem PkgConfig::ARCHIVE ZLIB::ZLIB nlohmann_json::nlohmann_json)

file(GLOB sources CONFIGURE_DEPENDS hcafs/*.cpp)
add_executable(hcafs ${sources})
hcafs_expose_headers(hcafs tools/hcafs)
target_link_libraries(hcafs PRIVATE
  mount_launch tools_capture
  Boost::filesystem CLI11::CLI11 nlohmann_json::nlohmann_json spdlog::spdlog)
target_compile_definitions(hcafs PRIVATE HCAFS_VERSION="${PROJECT_VERSION}")
set_target_properties(hcafs PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS hcafs)
