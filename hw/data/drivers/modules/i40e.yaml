# The kernel module i40e.
kibibytes: 620
ethtool: {firmware: "{fw_ver} 0x8000d8c5 1.3353.0"}
learns_vf_macs: true
# The formats are those of Linux 6.12.
log:
  carrier_up:
    - info: "{net}: NIC Link is Up, {gbps} Gbps Full Duplex, Flow Control: None"
  carrier_down:
    - info: "{net}: NIC Link is Down"
  reset_failed:
    - info: "{dev}: PF reset failed, -5"
  crash:
    - info: "{dev}: PF reset failed, -5"
