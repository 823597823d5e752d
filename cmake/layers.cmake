# hcafs_layer(FOLDER [USES library...] [PRIVATE library...])
#
# Makes the sources in FOLDER, below the current one, into a library: hw/host becomes hw_host.
# The source root is on no include path. Each library exposes a link to its own folder instead, so
# a header of a layer that is not under USES cannot be found.
function(hcafs_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;PRIVATE")
  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  string(REPLACE "/" "_" target ${path})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(${target} STATIC ${sources})
  hcafs_expose_headers(${target} ${path})
  target_link_libraries(${target} PUBLIC ${arg_USES} PRIVATE ${arg_PRIVATE})
  set_property(GLOBAL APPEND PROPERTY HCAFS_LAYERS ${target})
  hcafs_precompile(${target})
endfunction()

# The library headers that nearly every file reads. Only those are precompiled, so that any other
# missing include still fails.
function(hcafs_precompile target)
  # A target of its own, since g++ wants each of its definitions in every user.
  if(NOT TARGET precompiled)
    file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
    add_library(precompiled OBJECT ${CMAKE_CURRENT_BINARY_DIR}/precompiled.cpp)
    target_link_libraries(precompiled PRIVATE Boost::headers fmt::fmt Threads::Threads)
    target_precompile_headers(precompiled PRIVATE <algorithm> <atomic> <boost/range/irange.hpp>
      <chrono> <fmt/format.h> <functional> <map> <memory> <mutex> <optional> <set> <span> <string>
      <unordered_map> <variant> <vector>)
  endif()
  target_precompile_headers(${target} REUSE_FROM precompiled)
endfunction()

function(hcafs_expose_headers target path)
  set(root ${PROJECT_BINARY_DIR}/include/${target})
  cmake_path(GET path PARENT_PATH parent)
  file(MAKE_DIRECTORY ${root}/${parent})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${path} ${root}/${path} SYMBOLIC)
  target_include_directories(${target} PUBLIC ${root})
endfunction()

# hcafs_embed(TARGET FOLDER OUTPUT)
#
# Writes OUTPUT for TARGET to include: a `{"kind", "name", "text"},` row for each FOLDER/kind/name.*
function(hcafs_embed target folder output)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${folder}/*/*)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(rows "")
  foreach(file IN LISTS files)
    cmake_path(GET file STEM name)
    cmake_path(GET file PARENT_PATH parent)
    file(RELATIVE_PATH kind ${CMAKE_CURRENT_SOURCE_DIR}/${folder} ${parent})
    file(READ ${file} text)
    string(APPEND rows "{\"${kind}\", \"${name}\", R\"hcafs(${text})hcafs\"},\n")
  endforeach()
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
  file(WRITE ${generated}/${output}.new "${rows}")
  file(COPY_FILE ${generated}/${output}.new ${generated}/${output} ONLY_IF_DIFFERENT)
  target_include_directories(${target} PRIVATE ${generated})
endfunction()
