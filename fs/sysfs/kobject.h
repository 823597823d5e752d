#pragma once

#include <string>

#include "fs/vfs/builders.h"
#include "hw/host/host.h"

// What the driver core gives every device directory, and where those are. Paths start below /sys.

namespace hcafs::fs {

// "pci0000:3a"
std::string root_name(hw::PciAddress root);
// "devices/pci0000:3a/0000:3a:00.0/0000:3b:00.0"
std::string function_path(const hw::PciFunction& function);
// The adapter in whose directory the class devices of `adapter` are. Null for devices/virtual.
const hw::Adapter* holder_of(const hw::Adapter& adapter);
const hw::Adapter* holder_of(const hw::Netdev& netdev);

struct Kobject {
  // Where a write to `uevent` is announced.
  hw::Host* host = nullptr;
  std::string path;
  // "class/infiniband" or "bus/pci"; empty for none.
  std::string subsystem;
  // What the `device` link points to; empty for none.
  std::string parent;
  // It may refer to the hardware, which each dentry keeps alive as its owner.
  Show uevent;
  // If set, power/control reads "on" and power/runtime_status "active", as for a PCI function.
  bool powered = false;
};

// `subsystem`, `device`, `uevent` and `power`.
DirectoryPtr kobject_files(Kobject kobject);
// The kobject of device `name` in class `class_name`, in the directory of `holder`.
Kobject class_device(hw::Host& host, const hw::Adapter* holder, std::string_view class_name,
                     std::string_view name, Show uevent);

// The variables of its uevents after DEVPATH, a line each. `extra` stands after SUBSYSTEM.
std::string uevent_variables(const Kobject& kobject, std::string_view extra = {});

// As kobject_synth_uevent().
Status store_uevent(const Kobject& kobject, std::string_view text);

}  // namespace hcafs::fs
