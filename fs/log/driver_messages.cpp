#include "fs/log/driver_messages.h"

#include <syslog.h>

namespace hcafs::fs {
namespace {

// The formats are those of Linux 6.12.
constexpr DriverMessage kDriverMessages[] = {
    {"mlx5_core", LogCause::kProbe, LOG_INFO, "{dev}: firmware version: {fw}"},
    {"mlx5_core", LogCause::kProbe, LOG_INFO, "{bandwidth}"},
    {"mlx5_core", LogCause::kUnbind, LOG_INFO, "{dev}: E-Switch: cleanup"},
    {"mlx5_core", LogCause::kCarrierUp, LOG_INFO, "{net}: Link up"},
    {"mlx5_core", LogCause::kCarrierDown, LOG_INFO, "{net}: Link down"},
    {"mlx5_core", LogCause::kModuleIn, LOG_INFO,
     "{dev}: Port module event: module {index}, Cable plugged"},
    {"mlx5_core", LogCause::kModuleOut, LOG_INFO,
     "{dev}: Port module event: module {index}, Cable unplugged"},
    {"mlx5_core", LogCause::kModuleHot, LOG_ERR,
     "{dev}: port_module:257:(pid 0): Port module event[error]: module {index}, Cable error, High "
     "Temperature"},
    {"mlx5_core", LogCause::kOverheated, LOG_WARNING,
     "{dev}: temp_warn:173:(pid 0): High temperature on sensors with bit set 0 1"},
    {"mlx5_core", LogCause::kResetBegan, LOG_WARNING,
     "{dev}: mlx5_sync_reset_request_event:503:(pid 0): PCI Sync FW Update Reset Ack. Device reset "
     "is expected."},
    {"mlx5_core", LogCause::kResetDone, LOG_INFO, "{dev}: health recovery succeeded"},
    {"mlx5_core", LogCause::kResetFailed, LOG_ERR,
     "{dev}: mlx5_health_try_recover:343:(pid 0): health recovery failed"},
    {"mlx5_core", LogCause::kCrash, LOG_ERR,
     "{dev}: poll_health:801:(pid 0): device's health compromised - reached miss count"},
    {"mlx5_core", LogCause::kCrash, LOG_ERR,
     "{dev}: print_health_info:431:(pid 0): Health issue observed, unrecoverable hardware error, "
     "severity(3) ERROR:"},
    {"mlx5_core", LogCause::kCrash, LOG_ERR, "{dev}: print_health_info:440:(pid 0): fw_ver {fw}"},
    {"mlx5_core", LogCause::kCrash, LOG_ERR,
     "{dev}: print_health_info:447:(pid 0): synd 0x8: unrecoverable hardware error"},
    {"mlx5_core", LogCause::kCrash, LOG_ERR,
     "{dev}: poll_health:785:(pid 0): Fatal error 3 detected"},
    {"mlx5_core", LogCause::kCrash, LOG_ERR,
     "{dev}: mlx5_fw_fatal_reporter_err_work:657:(pid 0): Driver is in error state. Unloading"},
    {"mlx5_core", LogCause::kQueryFailed, LOG_ERR,
     "{dev}: mlx5_cmd_out_err:815:(pid 0): QUERY_Q_COUNTER(0x773) op_mod(0x0) failed, status "
     "{status}, syndrome (0x0), err(-{number})"},
    {"mlx5_core", LogCause::kQueryTimedOut, LOG_WARNING,
     "{dev}: wait_func:1186:(pid 0): QUERY_Q_COUNTER(0x773) timeout. Will cause a leak of a "
     "command resource"},
    {"mlx5_core", LogCause::kVfsEnabled, LOG_INFO,
     "{dev}: E-Switch: Enable: mode(LEGACY), nvfs({number}), necvfs(0), active vports({vports})"},
    {"mlx5_core", LogCause::kVfsDisabled, LOG_INFO,
     "{dev}: E-Switch: Disable: mode(LEGACY), nvfs(0), necvfs(0), active vports(1)"},
    {"mlx4_core", LogCause::kProbe, LOG_INFO, "mlx4_core: Initializing {address}"},
    {"mlx4_core", LogCause::kProbe, LOG_INFO, "{bandwidth}"},
    {"mlx4_core", LogCause::kCarrierUp, LOG_INFO, "mlx4_en: {netdev}: Link Up"},
    {"mlx4_core", LogCause::kCarrierDown, LOG_INFO, "mlx4_en: {netdev}: Link Down"},
    {"mlx4_core", LogCause::kResetBegan, LOG_ERR, "{dev}: device is going to be reset"},
    {"mlx4_core", LogCause::kResetDone, LOG_ERR, "{dev}: device was reset successfully"},
    {"mlx4_core", LogCause::kCrash, LOG_ERR, "{dev}: Internal error detected:"},
    {"ice", LogCause::kProbe, LOG_INFO,
     "{dev}: The DDP package was successfully loaded: ICE OS Default Package version 1.3.36.0"},
    {"ice", LogCause::kProbe, LOG_INFO, "{bandwidth}"},
    {"ice", LogCause::kCarrierUp, LOG_INFO,
     "{net}: NIC Link is up {gbps} Gbps Full Duplex, Requested FEC: RS-FEC, Negotiated FEC: "
     "RS-FEC, Autoneg Advertised: Off, Autoneg Negotiated: False, Flow Control: None"},
    {"ice", LogCause::kCarrierDown, LOG_INFO, "{net}: NIC Link is Down"},
    {"ice", LogCause::kResetDone, LOG_INFO, "{dev}: VSI rebuilt. VSI index 0, type ICE_VSI_PF"},
    {"ice", LogCause::kResetFailed, LOG_ERR, "{dev}: Rebuild failed, unload and reload driver"},
    {"ice", LogCause::kCrash, LOG_ERR, "{dev}: Rebuild failed, unload and reload driver"},
    {"iavf", LogCause::kCarrierUp, LOG_INFO,
     "{net}: NIC Link is Up Speed is {gbps} Gbps Full Duplex"},
    {"iavf", LogCause::kCarrierDown, LOG_INFO, "{net}: NIC Link is Down"},
    {"i40e", LogCause::kCarrierUp, LOG_INFO,
     "{net}: NIC Link is Up, {gbps} Gbps Full Duplex, Flow Control: None"},
    {"i40e", LogCause::kCarrierDown, LOG_INFO, "{net}: NIC Link is Down"},
    {"i40e", LogCause::kResetFailed, LOG_INFO, "{dev}: PF reset failed, -5"},
    {"i40e", LogCause::kCrash, LOG_INFO, "{dev}: PF reset failed, -5"},
    {"bnxt_en", LogCause::kProbe, LOG_INFO, "{bandwidth}"},
    {"bnxt_en", LogCause::kCarrierUp, LOG_INFO,
     "{net}: NIC Link is Up, {gbps}000 Mbps (NRZ) full duplex, Flow control: none"},
    {"bnxt_en", LogCause::kCarrierDown, LOG_ERR, "{net}: NIC Link is Down"},
    {"bnxt_en", LogCause::kResetFailed, LOG_ERR, "{net}: Firmware reset aborted"},
    {"bnxt_en", LogCause::kCrash, LOG_ERR, "{net}: Firmware reset aborted"},
    {"hfi1", LogCause::kPortUp, LOG_INFO,
     "{dev}: {device}: logical state changed to PORT_ACTIVE (0x4)"},
    {"hfi1", LogCause::kPortDown, LOG_INFO, "{dev}: {device}: 8051: Link down"},
    {"hfi1", LogCause::kResetBegan, LOG_INFO, "{dev}: {device}: Resetting CSRs with FLR"},
    {"efa", LogCause::kDeviceAdded, LOG_INFO, "{dev} {device}: IB device registered"},
    {"efa", LogCause::kDeviceRemoved, LOG_INFO, "{dev} {device}: Unregister ib device"},
    {"rxe", LogCause::kDeviceAdded, LOG_INFO, "infiniband {device}: set {state}", true},
    {"rxe", LogCause::kDeviceAdded, LOG_INFO, "infiniband {device}: added {netdev}", true},
    {"rxe", LogCause::kPortUp, LOG_INFO, "infiniband {device}: set active", true},
    {"rxe", LogCause::kPortDown, LOG_INFO, "infiniband {device}: set down", true},
};

}  // namespace

std::span<const DriverMessage> driver_messages() { return kDriverMessages; }

}  // namespace hcafs::fs
