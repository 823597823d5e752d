# The kernel module mlx4_core.
kibibytes: 420
ethtool: {driver: mlx4_en}
# The formats are those of Linux 6.12.
log:
  probe:
    - info: "mlx4_core: Initializing {address}"
    - info: "{bandwidth}"
  carrier_up:
    - info: "mlx4_en: {netdev}: Link Up"
  carrier_down:
    - info: "mlx4_en: {netdev}: Link Down"
  reset_began:
    - err: "{dev}: device is going to be reset"
  reset_done:
    - err: "{dev}: device was reset successfully"
  crash:
    - err: "{dev}: Internal error detected:"
