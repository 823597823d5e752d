hcafs_layer(fuse USES fs_vfs PRIVATE PkgConfig::FUSE3)
hcafs_layer(graft USES fs_root mount_network PRIVATE Boost::filesystem)
hcafs_layer(network USES fs_net hw_fabric)
hcafs_layer(supervisor USES mount_graft mount_network
  PRIVATE Boost::filesystem PkgConfig::SECCOMP)
hcafs_layer(nofuse USES mount_supervisor PRIVATE Boost::filesystem)
hcafs_layer(launch USES mount_fuse mount_nofuse mount_supervisor mount_graft PRIVATE Boost::filesystem)
