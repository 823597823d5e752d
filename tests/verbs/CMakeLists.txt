hcafs_tests(verbs ibverbs mlx5 rdmacm)
target_sources(test_verbs PRIVATE verbs/main.cpp verbs/endpoint.cpp)
