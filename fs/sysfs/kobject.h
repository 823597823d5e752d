#pragma once

#include <string>

#include "fs/vfs/builders.h"
#include "hw/host/pci_function.h"

// What the driver core gives every device directory, and where those are. Paths start below /sys.

namespace hcafs::fs {

// "pci0000:3a"
std::string root_name(hw::PciAddress root);
// "devices/pci0000:3a/0000:3a:00.0/0000:3b:00.0", or "devices/virtual" under a software device.
std::string function_path(const hw::PciFunction& function);

struct Kobject {
  std::string path;
  // "class/infiniband" or "bus/pci"; empty for none.
  std::string subsystem;
  // What the `device` link points to; empty for none.
  std::string parent;
  Show uevent;
  // If set, power/control reads "on" and power/runtime_status "active", as for a PCI function.
  bool powered = false;
};

// `subsystem`, `device`, `uevent` and `power`.
DirectoryPtr kobject_files(Kobject kobject);
// Returns the kobject files of device `name` in class `class_name`, whose parent is `function`.
DirectoryPtr class_device_files(const hw::PciFunction& function, std::string_view class_name,
                                std::string_view name, Show uevent);

// Accepts the actions that kobject_synth_uevent() knows, but sends no uevent.
Status store_uevent(std::string_view text);

}  // namespace hcafs::fs
