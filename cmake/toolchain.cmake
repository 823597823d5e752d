find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Without these settings, ccache passes over whatever uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE_PROGRAM})
endif()

include(CheckLinkerFlag)
check_linker_flag(CXX -fuse-ld=lld HCAFS_HAS_LLD)
if(HCAFS_HAS_LLD AND CMAKE_BUILD_TYPE STREQUAL "Debug")
  add_link_options(-fuse-ld=lld)
endif()

# Where the preset asks for a unity build, each folder is one translation unit.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# -O3 takes longer to compile, and the time of a read is the kernel's.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

add_compile_options(
  -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wold-style-cast -Wnon-virtual-dtor
  -Woverloaded-virtual -Wformat=2 -Wimplicit-fallthrough
  # Table rows name only the members that they use.
  -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # g++ 12 reports overlaps and overruns inside std::string that do not exist, and, in a unity
  # build, takes every source for a header.
  add_compile_options(-Wno-array-bounds -Wno-restrict -Wno-stringop-overread -Wno-subobject-linkage)
endif()
if(HCAFS_WERROR)
  add_compile_options(-Werror)
endif()

if(HCAFS_SANITIZE)
  add_compile_options(-fsanitize=${HCAFS_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${HCAFS_SANITIZE})
endif()
