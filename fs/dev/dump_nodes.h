#pragma once

#include <cstdint>

#include "fs/vfs/node.h"
#include "hw/host/host.h"

namespace hcafs::fs {

// The limit of open cursors on one device.
constexpr std::uint32_t kMaxDumpCursors = 256;

// dev/rsc_dump, which hcafs-rsc_dump(4) describes.
DirectoryPtr dump_nodes(hw::Host& host);

}  // namespace hcafs::fs
