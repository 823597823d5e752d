# AMD Pensando Pollara 400 (ionic), 400 Gb/s RoCE; traffic shows only in hw_counters
base: ib-core
driver: ionic
name: ionic_%d
oui: 0x049081
guid_style: mac
fw_ver: 1.117.5-a-77
hw_rev: "0x0"
hca_type: &description AMD Pensando RoCE HCA
node_desc: *description
pci: {vendor: 0x1dd8, device: 0x1002, subsystem_vendor: 0x1dd8, subsystem_device: 0x5201,
      driver: ionic, generation: 5}
auxiliary:
  rdma: {name: ionic.rdma, driver: ionic_rdma.rdma}
infiniband: null
ethernet:
  rate: 4X NDR
  netdev: ens%d
  cap_mask: 0
  down_phys_state: Polling
  max_mtu: 9194
  gid_table: 256
  roce_versions: [2]
  hw_counters: ionic-port
link_layer: ethernet
vf_defaults: {name: ionic_%d, pci: {device: 0x1003}, ethernet: {netdev: ens%dv0, named_after_pf: true}}
