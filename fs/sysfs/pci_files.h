#pragma once

#include "fs/sysfs/kobject.h"
#include "fs/vfs/node.h"
#include "hw/host/host.h"

namespace hcafs::fs {

// A PCI function's own attributes and links, with the knobs that remove, reset and multiply it.
DirectoryPtr pci_files(const hw::PciFunctionPtr& function);

// What a write to any `rescan` file does.
Status store_rescan(hw::Host& host, std::string_view text);

Kobject kobject_of(const hw::PciFunction& function);

// The directory pci_bus in `parent`, with the one bus `name`. It has the CPUs of `nearby`.
DirectoryPtr pci_bus_directory(const std::string& parent, const std::string& name,
                               const hw::PciFunctionPtr& nearby);

}  // namespace hcafs::fs
