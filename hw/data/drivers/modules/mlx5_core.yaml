# The kernel module mlx5_core.
kibibytes: 2400
needs: [mlxfw]
parameters: {debug_mask: 0, prof_sel: 2}
ethtool: {ipoib_driver: "mlx5_core[ib_ipoib]", firmware: "{fw_ver} ({board_id})"}
# The formats are those of Linux 6.12.
log:
  probe:
    - info: "{dev}: firmware version: {fw}"
    - info: "{bandwidth}"
  unbind:
    - info: "{dev}: E-Switch: cleanup"
  carrier_up:
    - info: "{net}: Link up"
  carrier_down:
    - info: "{net}: Link down"
  module_in:
    - info: "{dev}: Port module event: module {index}, Cable plugged"
  module_out:
    - info: "{dev}: Port module event: module {index}, Cable unplugged"
  module_hot:
    - err: "{dev}: port_module:257:(pid 0): Port module event[error]: module {index}, Cable error, High Temperature"
  overheated:
    - warning: "{dev}: temp_warn:173:(pid 0): High temperature on sensors with bit set 0 1"
  reset_began:
    - warning: "{dev}: mlx5_sync_reset_request_event:503:(pid 0): PCI Sync FW Update Reset Ack. Device reset is expected."
  reset_done:
    - info: "{dev}: health recovery succeeded"
  reset_failed:
    - err: "{dev}: mlx5_health_try_recover:343:(pid 0): health recovery failed"
  recovery_began:
    - info: "{dev}: mlx5_pci_err_detected Device state = 1 health sensors: 1 pci_status: 1. Enter, pci channel state = 2"
    - info: "{dev}: mlx5_pci_err_detected Device state = 2 health sensors: 1 pci_status: 0. Exit, result = 3, need reset"
  recovery_done:
    - info: "{dev}: mlx5_pci_slot_reset Device state = 2 health sensors: 0 pci_status: 1. Exit, err = 0, result = 5, recovered"
    - info: "{dev}: mlx5_pci_resume Device state = 1 health sensors: 0 pci_status: 1. Done, err = 0, device recovered"
  crash:
    - err: "{dev}: poll_health:801:(pid 0): device's health compromised - reached miss count"
    - err: "{dev}: print_health_info:431:(pid 0): Health issue observed, unrecoverable hardware error, severity(3) ERROR:"
    - err: "{dev}: print_health_info:440:(pid 0): fw_ver {fw}"
    - err: "{dev}: print_health_info:447:(pid 0): synd 0x8: unrecoverable hardware error"
    - err: "{dev}: poll_health:785:(pid 0): Fatal error 3 detected"
    - err: "{dev}: mlx5_fw_fatal_reporter_err_work:657:(pid 0): Driver is in error state. Unloading"
  query_failed:
    - err: "{dev}: mlx5_cmd_out_err:815:(pid 0): QUERY_Q_COUNTER(0x773) op_mod(0x0) failed, status {status}, syndrome (0x0), err(-{number})"
  query_timed_out:
    - warning: "{dev}: wait_func:1186:(pid 0): QUERY_Q_COUNTER(0x773) timeout. Will cause a leak of a command resource"
  vfs_enabled:
    - info: "{dev}: E-Switch: Enable: mode(LEGACY), nvfs({number}), necvfs(0), active vports({vports})"
  vfs_disabled:
    - info: "{dev}: E-Switch: Unload vfs: mode(LEGACY), nvfs({number}), necvfs(0), active vports({vports})"
    - info: "{dev}: E-Switch: Disable: mode(LEGACY), nvfs({number}), necvfs(0), active vports(1)"
