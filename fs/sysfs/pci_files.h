#pragma once

#include "fs/vfs/node.h"
#include "hw/host/host.h"

namespace hcafs::fs {

// A PCI function's own attributes and links, with the knobs that remove, reset and multiply it.
DirectoryPtr pci_files(hw::Host& host, const hw::PciFunctionPtr& function);

// What a write to any `rescan` file does.
Status store_rescan(hw::Host& host, std::string_view text);

}  // namespace hcafs::fs
