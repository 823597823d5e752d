# What the mlx5 driver shows of any ConnectX-4 or later.
base: ib-core
driver: mlx5
name: mlx5_%d
oui: 0xb8599f
hw_rev: 0
ib_stats: true
resource_dump: true
subfunctions: true
lag: true
hwmon: mlx5
pci: {vendor: 0x15b3, subsystem_vendor: 0x15b3, driver: mlx5_core, total_vfs: 16}
auxiliary:
  rdma: {name: mlx5_core.rdma, driver: mlx5_ib.rdma}
  ethernet: {name: mlx5_core.eth, driver: mlx5_core.eth}
files:
  fw_pages: "13824\n"
  reg_pages: "0\n"
infiniband:
  cap_mask: 0xa651e848
  unassigned_lid: 0xffff
  pma_cap_mask: 0x4800
  # Enhanced IPoIB has only datagram mode.
  connected_mode: false
  down_rate: 4X SDR
  gid_table: 8
  pkey_table: 128
  counters: pma-full
  hw_counters: mlx5-infiniband
  ethtool_counters: ethtool-mlx5-ipoib
ethernet:
  down_rate: 4X QDR
  gid_table: 255
  max_mtu: 9978
  counters: pma-full
  hw_counters: mlx5-roce
  ethtool_counters: ethtool-mlx5
variants:
  vf:
    name: mlx5_%d
    pci: {device: 0x101e}
    infiniband: {hw_counters: mlx5-vf, ethtool_counters: ethtool-mlx5-vf}
    ethernet:
      {hw_counters: mlx5-vf, ethtool_counters: ethtool-mlx5-vf, netdev: ens%dv0, named_after_pf: true}
