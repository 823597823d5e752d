#pragma once

#include "fs/sysfs/kobject.h"
#include "fs/vfs/node.h"
#include "hw/host/host.h"

namespace hcafs::fs {

// Builds sys/devices: root buses, bridges, PCI functions and their child devices.
DirectoryPtr devices_directory(hw::Host& host);

// The function that a file name such as 0000:3b:00.0 stands for, or null.
hw::PciFunctionPtr function_named(hw::Host& host, std::string_view name);
std::vector<std::string> names_of(const std::vector<hw::PciFunctionPtr>& functions);

// sys/class/pci_bus
DirectoryPtr pci_bus_links(hw::Host& host);

Kobject kobject_of(const hw::PciFunction& parent, const hw::AuxiliaryDevice& device);

}  // namespace hcafs::fs
