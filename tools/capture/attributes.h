#pragma once

#include <span>
#include <string_view>

namespace hcafs::capture {

// No other PCI attribute is opened: reading config, vpd or rom wakes or stalls hardware.
// hcafs-collect must run alone, so it has these names too. A test looks for each there.
inline constexpr std::string_view kPciAttributes[] = {
    "vendor", "device", "current_link_speed", "current_link_width", "max_link_speed",
    "max_link_width",
    // A bridge is not asked for the rest.
    "subsystem_vendor", "subsystem_device", "class", "revision", "modalias", "uevent", "numa_node",
    "local_cpulist", "local_cpus", "sriov_totalvfs", "sriov_numvfs", "driver", "physfn", "sfnum",
    "sriov_drivers_autoprobe", "driver_override"};
inline constexpr std::span<const std::string_view> kBridgeAttributes(kPciAttributes, 6);
inline constexpr std::string_view kNetdevAttributes[] = {
    "address",   "mtu",         "dev_port",           "dev_id",  "type",   "flags",
    "operstate", "speed",       "carrier_down_count", "ifindex", "iflink", "broadcast",
    "parent",    "bonding/mode"};

}  // namespace hcafs::capture
