# Mellanox ConnectX-3 (mlx4), two ports of FDR InfiniBand
base: ib-core
driver: mlx4
name: mlx4_%d
verbs_abi: 4
oui: 0x0002c9
fw_ver: 2.42.5000
hca_type: MT4099
hw_rev: 1
board_id: MT_1090120019
node_desc: MT25408 ConnectX Mellanox Technologies
pci: {vendor: 0x15b3, device: 0x1003, subsystem_vendor: 0x15b3, subsystem_device: 0x0065,
      class: 0x028000, driver: mlx4_core, width: 8, total_vfs: 8,
      vpd: {name: "ConnectX-3 VPI adapter card, FDR IB and 40GbE, QSFP", PN: MCX354A-FCBT}}
auxiliary:
  rdma: {name: mlx4_core.ib, driver: mlx4_ib.ib}
  ethernet: {name: mlx4_core.eth, driver: mlx4_en.eth}
hw_counters:
  - mlx4-port
  - num_cqovf: {bits: 32, counts: num_cqovf}
    rq_num_udsdprd: {bits: 32, counts: rq_num_udsdprd}
infiniband:
  rate: 4X FDR
  down_rate: 4X SDR
  cap_mask: 0x02514868
  gid_table: 128
  pkey_table: 128
  counters: pma-full
  hw_counters: mlx4-port
ethernet:
  rate: 4X QDR
  down_rate: 1X QDR
  netdev: ens%dd1
  ethtool_counters: ethtool-mlx4
  gid_table: 128
  roce_versions: [1]
  counters: pma-full
  hw_counters: mlx4-port
ports: 2
variants:
  vf:
    name: mlx4_%d
    hca_type: MT4100
    pci: {device: 0x1004}
    hw_counters: false
    infiniband: {hw_counters: false}
    ethernet: {hw_counters: false}
