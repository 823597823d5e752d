#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace hcafs::fs {

// What makes a driver write to the kernel log.
enum class LogCause : std::uint8_t {
  kProbe,
  kUnbind,
  kDeviceAdded,
  kDeviceRemoved,
  // These two are of an Ethernet netdev, and the next two of any port.
  kCarrierUp,
  kCarrierDown,
  kPortUp,
  kPortDown,
  kModuleIn,
  kModuleOut,
  kModuleHot,
  kOverheated,
  kResetBegan,
  kResetDone,
  kResetFailed,
  kCrash,
  kQueryFailed,
  kQueryTimedOut,
  kVfsEnabled,
  kVfsDisabled
};

struct DriverMessage {
  // The PCI driver, or the RDMA driver of a software device.
  std::string_view driver;
  LogCause cause;
  int level;
  // {dev} is the prefix of dev_printk, and {net} that of netdev_printk. The rest are in
  // log_writer.cpp.
  std::string_view text;
  // The message is for a software device, such as rxe, which has no PCI function.
  bool is_software = false;
};

// In the order in which a driver prints them.
std::span<const DriverMessage> driver_messages();

}  // namespace hcafs::fs
