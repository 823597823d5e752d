# The kernel module iavf.
# The formats are those of Linux 6.12.
log:
  carrier_up:
    - info: "{net}: NIC Link is Up Speed is {gbps} Gbps Full Duplex"
  carrier_down:
    - info: "{net}: NIC Link is Down"
