#pragma once

#include <map>
#include <string>
#include <vector>

#include "hw/data/yaml.h"

namespace hcafs::hw {

// What makes a driver write to the kernel log.
enum class LogCause : std::uint8_t {
  kProbe,
  kUnbind,
  kDeviceAdded,
  kDeviceRemoved,
  // The carrier is that of an Ethernet netdev. The next two causes are for any port.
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
  // The PCI error handlers, which take the place of kResetBegan and kResetDone.
  kRecoveryBegan,
  kRecoveryDone,
  kCrash,
  kQueryFailed,
  kQueryTimedOut,
  kVfsEnabled,
  kVfsDisabled
};

struct LogLine {
  // One of the levels of syslog(3).
  int level = 0;
  // {dev} is the prefix of dev_printk, and {net} that of netdev_printk. fs/log/log_writer.cpp lists
  // the other placeholders.
  std::string text;
};

// The lines of each cause are in the order in which the driver prints them.
using DriverLog = std::map<LogCause, std::vector<LogLine>>;

Status read_driver_log(DriverLog& log, const Yaml& causes);

inline constexpr Word<int> kLogLevels[] = {{"emerg", 0},  {"alert", 1}, {"crit", 2},
                                           {"err", 3},    {"warn", 4},  {"warning", 4},
                                           {"notice", 5}, {"info", 6},  {"debug", 7}};

}  // namespace hcafs::hw
