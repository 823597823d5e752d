hcafs_layer(vfs USES hw_base)
hcafs_layer(sysfs USES fs_vfs hw_host)
hcafs_layer(abi USES hw_host)
hcafs_layer(net USES fs_abi fs_vfs)
hcafs_layer(log USES fs_abi fs_vfs)
hcafs_layer(dev USES fs_sysfs hw_fabric PRIVATE spdlog::spdlog)
hcafs_layer(control USES fs_sysfs hw_topology hw_ice hw_fabric PRIVATE spdlog::spdlog)
hcafs_layer(root USES fs_control fs_dev fs_net fs_log
  PRIVATE Boost::filesystem nlohmann_json::nlohmann_json spdlog::spdlog)
