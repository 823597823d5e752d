# The kernel module ice.
kibibytes: 1300
# The firmware's three words are the NVM's version, its track id and the option ROM's version.
ethtool: {firmware: "{fw_ver} 0x8001c967 1.3534.0"}
learns_vf_macs: true
# The formats are those of Linux 6.12.
log:
  probe:
    - info: "{dev}: The DDP package was successfully loaded: ICE OS Default Package version 1.3.36.0"
    - info: "{bandwidth}"
  carrier_up:
    - info: "{net}: NIC Link is up {gbps} Gbps Full Duplex, Requested FEC: RS-FEC, Negotiated FEC: RS-FEC, Autoneg Advertised: Off, Autoneg Negotiated: False, Flow Control: None"
  carrier_down:
    - info: "{net}: NIC Link is Down"
  reset_done:
    - info: "{dev}: VSI rebuilt. VSI index 0, type ICE_VSI_PF"
  reset_failed:
    - err: "{dev}: Rebuild failed, unload and reload driver"
  crash:
    - err: "{dev}: Rebuild failed, unload and reload driver"
