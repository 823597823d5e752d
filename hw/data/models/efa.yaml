# AWS Elastic Fabric Adapter (efa), 100 Gb/s; traffic shows only in hw_counters
driver: efa
name: efa_%d
node_type: unspecified
node_desc_writable: false
oui: 0x0a1d0f
guid_style: mac
sys_image_guid: 0000:0000:0000:0000
pci: {vendor: 0x1d0f, device: 0xefa1, subsystem_vendor: 0x1d0f, subsystem_device: 0xefa1,
      class: 0x020000, driver: efa}
hw_counters:
  "{submitted_cmds,completed_cmds,cmds_err,no_completion_cmds}": 0
  keep_alive_rcvd: {counts: seconds}
  "{alloc_pd,create_qp,create_cq,reg_mr,alloc_ucontext,create_ah,mmap}_err": 0
unknown:
  rate: 4X EDR
  lid_mask_count: 1
  # The driver reports a working link whatever happens.
  down_state: ACTIVE
  down_phys_state: LinkUp
  hw_counters:
    tx_bytes: {counts: tx_bytes}
    tx_pkts: {counts: tx_packets}
    rx_bytes: {counts: rx_bytes}
    rx_pkts: {counts: rx_packets}
    rx_drops: 0
    send_bytes: {counts: tx_send_bytes}
    send_wrs: {counts: tx_sends}
    recv_bytes: {counts: rx_send_bytes}
    recv_wrs: {counts: rx_sends}
    rdma_read_wrs: {counts: rx_reads}
    rdma_read_bytes: {counts: rx_read_bytes}
    rdma_read_wr_err: 0
    rdma_read_resp_bytes: {counts: tx_read_bytes}
    rdma_write_wrs: {counts: tx_writes}
    rdma_write_bytes: {counts: tx_write_bytes}
    rdma_write_wr_err: 0
    rdma_write_recv_bytes: {counts: rx_write_bytes}
link_layer: unknown
