# The kernel module bnxt_en.
kibibytes: 420
temperature_alarms: true
# The formats are those of Linux 6.12.
log:
  probe:
    - info: "{bandwidth}"
  carrier_up:
    - info: "{net}: NIC Link is Up, {gbps}000 Mbps (NRZ) full duplex, Flow control: none"
  carrier_down:
    - err: "{net}: NIC Link is Down"
  reset_failed:
    - err: "{net}: Firmware reset aborted"
  crash:
    - err: "{net}: Firmware reset aborted"
