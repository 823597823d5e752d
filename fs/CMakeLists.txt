hcafs_layer(vfs USES hw_sim)
hcafs_layer(sysfs USES fs_vfs hw_drivers)
hcafs_layer(abi USES hw_drivers)
hcafs_layer(verbs USES fs_abi fs_vfs hw_verbs)
hcafs_layer(net USES fs_abi fs_vfs)
hcafs_layer(log USES fs_abi fs_vfs)
hcafs_layer(dev USES fs_sysfs hw_fabric)
hcafs_layer(control USES fs_sysfs hw_topology hw_ice hw_fabric
  PRIVATE nlohmann_json::nlohmann_json)
hcafs_layer(root USES fs_control fs_dev fs_net fs_log fs_verbs
  PRIVATE nlohmann_json::nlohmann_json)
