add_executable(verbs_client clients/programs/verbs_client.cpp)
target_link_libraries(verbs_client PRIVATE ibverbs fmt::fmt Threads::Threads)
add_executable(netlink_client clients/programs/netlink_client.cpp)
target_link_libraries(netlink_client PRIVATE fmt::fmt Threads::Threads)

hcafs_tests(clients mount_supervisor)
add_dependencies(test_clients verbs_client netlink_client)

# A static program, built offline from Debian's Go sources. Without them its test skips.
set(go_client ${CMAKE_CURRENT_BINARY_DIR}/rdma_links)
find_program(GO_PROGRAM go)
find_path(GO_SOURCES src/github.com/vishvananda/netlink/rdma_link_linux.go PATHS /usr/share/gocode)
if(GO_PROGRAM AND GO_SOURCES)
  set(go_source ${CMAKE_CURRENT_SOURCE_DIR}/clients/programs/rdma_links.go)
  add_custom_command(OUTPUT ${go_client} DEPENDS ${go_source} VERBATIM
    COMMAND ${CMAKE_COMMAND} -E env GO111MODULE=off GOFLAGS= CGO_ENABLED=0 GOPATH=${GO_SOURCES}
      GOCACHE=${CMAKE_CURRENT_BINARY_DIR}/go-cache ${GO_PROGRAM} build -o ${go_client} ${go_source})
  add_custom_target(go_client DEPENDS ${go_client})
  add_dependencies(test_clients go_client)
endif()

target_compile_definitions(test_clients PRIVATE
  HCAFS_VERBS_CLIENT="$<TARGET_FILE:verbs_client>"
  HCAFS_NETLINK_CLIENT="$<TARGET_FILE:netlink_client>"
  HCAFS_GO_CLIENT="${go_client}")

add_executable(gid_client clients/programs/gid_client.cpp)
target_link_libraries(gid_client PRIVATE ibverbs fmt::fmt)
add_dependencies(test_clients gid_client)
target_compile_definitions(test_clients PRIVATE HCAFS_GID_CLIENT="$<TARGET_FILE:gid_client>")
