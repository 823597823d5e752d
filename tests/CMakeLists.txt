find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC
  tools_audit tools_capture Boost::filesystem GTest::gmock rapidcheck nlohmann_json::nlohmann_json)
target_compile_definitions(test_support PUBLIC
  HCAFS_PROGRAM="$<TARGET_FILE:hcafs>"
  HCAFS_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  HCAFS_BINARY_DIR="${PROJECT_BINARY_DIR}")

add_library(test_main STATIC main.cpp)
target_link_libraries(test_main PUBLIC test_support)

# hcafs_tests(FOLDER [library...]) makes a program of the tests in and below FOLDER, and labels
# them with its name. All but fuzz and races may run the real program.
function(hcafs_tests folder)
  set(target test_${folder})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  add_executable(${target} ${sources})
  target_link_libraries(${target} PRIVATE test_main ${ARGN})
  # The time goes on the code under test, and optimising GoogleTest's macros is slow.
  target_compile_options(${target} PRIVATE -O0)
  if(NOT folder MATCHES "^(fuzz|races)")
    add_dependencies(${target} hcafs)
  endif()
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
    PROPERTIES TIMEOUT 300 LABELS ${folder})
endfunction()

file(GLOB benchmark CONFIGURE_DEPENDS bench/*.cpp)
add_executable(bench ${benchmark})
target_link_libraries(bench PRIVATE test_support PkgConfig::FUSE3 ibverbs)
target_compile_definitions(bench PRIVATE FUSE_USE_VERSION=312)
add_dependencies(bench hcafs)

# A folder that needs more than the support library has a CMakeLists.txt, which is included here.
file(GLOB_RECURSE all_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
list(TRANSFORM all_tests REPLACE "/.*$" "")
list(REMOVE_DUPLICATES all_tests)
foreach(folder IN LISTS all_tests)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    include(${folder}/CMakeLists.txt)
  else()
    hcafs_tests(${folder})
  endif()
endforeach()
