add_executable(verbs_client clients/programs/verbs_client.cpp)
target_link_libraries(verbs_client PRIVATE ibverbs efa fmt::fmt Threads::Threads)
add_executable(netlink_client clients/programs/netlink_client.cpp)
target_link_libraries(netlink_client PRIVATE fmt::fmt Threads::Threads)

hcafs_tests(clients mount_supervisor)
add_dependencies(test_clients verbs_client netlink_client)

# The tests run a second time with --no-fuse, except for those that the list names.
set(exceptions_file ${CMAKE_CURRENT_LIST_DIR}/no-fuse-exceptions.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${exceptions_file})
file(STRINGS ${exceptions_file} exceptions REGEX "^[^#]")
list(JOIN exceptions ":" exceptions)
gtest_discover_tests(test_clients DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
  TEST_PREFIX NoFuse. TEST_FILTER "-${exceptions}"
  PROPERTIES TIMEOUT 300 LABELS no-fuse ENVIRONMENT HCAFS_TEST_NO_FUSE=1)

# Static programs, built offline from Debian's Go sources. Without those their tests skip.
find_program(GO_PROGRAM go)
find_path(GO_SOURCES src/github.com/vishvananda/netlink/rdma_link_linux.go PATHS /usr/share/gocode)
if(GO_PROGRAM AND GO_SOURCES)
  foreach(name IN ITEMS rdma_links interfaces)
    set(go_source ${CMAKE_CURRENT_SOURCE_DIR}/clients/programs/${name}.go)
    add_custom_command(OUTPUT ${name} DEPENDS ${go_source} VERBATIM
      COMMAND ${CMAKE_COMMAND} -E env GO111MODULE=off GOFLAGS= CGO_ENABLED=0 GOPATH=${GO_SOURCES}
        GOCACHE=${CMAKE_CURRENT_BINARY_DIR}/go-cache ${GO_PROGRAM} build -o ${name} ${go_source})
    target_sources(test_clients PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name})
  endforeach()
endif()

target_compile_definitions(test_clients PRIVATE
  HCAFS_VERBS_CLIENT="$<TARGET_FILE:verbs_client>"
  HCAFS_NETLINK_CLIENT="$<TARGET_FILE:netlink_client>"
  HCAFS_GO_CLIENT="${CMAKE_CURRENT_BINARY_DIR}/rdma_links"
  HCAFS_GO_INTERFACES="${CMAKE_CURRENT_BINARY_DIR}/interfaces")

add_executable(gid_client clients/programs/gid_client.cpp)
target_link_libraries(gid_client PRIVATE ibverbs fmt::fmt)
add_dependencies(test_clients gid_client)
target_compile_definitions(test_clients PRIVATE HCAFS_GID_CLIENT="$<TARGET_FILE:gid_client>")
