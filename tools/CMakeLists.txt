# -O1 shortens the build. The tools are a third of it, and mostly wait for the kernel or a program.
string(REPLACE "-O2" "-O1" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

hcafs_layer(capture USES fs_root
  PRIVATE Boost::filesystem PkgConfig::ARCHIVE ZLIB::ZLIB nlohmann_json::nlohmann_json)
hcafs_layer(audit USES fs_root PRIVATE Boost::filesystem nlohmann_json::nlohmann_json)

file(GLOB sources CONFIGURE_DEPENDS hcafs/*.cpp)
# Compiled once, for this program and for the static one of cmake/dist.cmake.
add_library(tools_hcafs OBJECT ${sources})
hcafs_precompile(tools_hcafs)
hcafs_expose_headers(tools_hcafs tools/hcafs)
target_link_libraries(tools_hcafs PRIVATE
  mount_launch tools_audit tools_capture
  Boost::filesystem CLI11::CLI11 nlohmann_json::nlohmann_json spdlog::spdlog)
target_compile_definitions(tools_hcafs PRIVATE HCAFS_VERSION="${PROJECT_VERSION}")

add_executable(hcafs)
target_link_libraries(hcafs PRIVATE tools_hcafs)
set_target_properties(hcafs PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
file(CREATE_LINK hcafs ${PROJECT_BINARY_DIR}/hcafs-runtime SYMBOLIC)
install(TARGETS hcafs)
install(FILES ${PROJECT_BINARY_DIR}/hcafs-runtime DESTINATION ${CMAKE_INSTALL_BINDIR})
