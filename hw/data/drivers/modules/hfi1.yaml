# The kernel module hfi1.
kibibytes: 1000
needs: [rdmavt, ib_uverbs, ib_core]
# The formats are those of Linux 6.12.
log:
  port_up:
    - info: "{dev}: {device}: logical state changed to PORT_ACTIVE (0x4)"
  port_down:
    - info: "{dev}: {device}: 8051: Link down"
  reset_began:
    - info: "{dev}: {device}: Resetting CSRs with FLR"
