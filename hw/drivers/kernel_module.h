#pragma once

#include <string>
#include <vector>

#include "hw/drivers/driver_log.h"

namespace hcafs::hw {

// What `ethtool -i` says of the netdevs of a PCI driver.
struct EthtoolInfo {
  // If this is empty, the name is the PCI driver's.
  std::string driver;
  std::string ipoib_driver = "ib_ipoib";
  // It may also have the placeholder {board_id}.
  std::string firmware = "{fw_ver}";
};

// A file of hw/data/drivers/modules. Its keys have the names of these members.
struct KernelModule {
  // About the size that a distribution's build has.
  std::uint32_t kibibytes = 256;
  // The modules that it depends on.
  std::vector<std::string> needs;
  // Names and values.
  std::vector<std::pair<std::string, std::string>> parameters;
  // The other members are for a module that is a PCI driver of the same name.
  // It lists the MAC that a virtual function has chosen for itself, if none has been set.
  bool learns_vf_macs = false;
  // Its sensor has an alarm file for each threshold.
  bool temperature_alarms = false;
  EthtoolInfo ethtool;
  DriverLog log;
};

// A module that has no file gets the defaults.
const KernelModule& kernel_module(std::string_view name);

}  // namespace hcafs::hw
