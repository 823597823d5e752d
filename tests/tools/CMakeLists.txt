add_executable(transfer_client tools/audit/transfer_client.cpp)
target_link_libraries(transfer_client PRIVATE ibverbs)

hcafs_tests(tools yaml-cpp::yaml-cpp)
add_dependencies(test_tools transfer_client)
