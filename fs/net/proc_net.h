#pragma once

#include "fs/vfs/node.h"
#include "hw/host/host.h"

namespace hcafs::fs {

// The files of /proc/net that list interfaces: first the real ones, then the simulated ones.
DirectoryPtr proc_net_directory(hw::Host& host);

// That directory has two kinds of unlisted name for grafts. `.in-N` holds the same files, but adds
// the simulated interfaces only for readers in the network namespace whose inode number is N.
constexpr std::string_view kNetworkPrefix = ".in-";
// `.used-NAME` exists if a simulated interface has ever had that name.
constexpr std::string_view kUsedNamePrefix = ".used-";

// The names of the kernel's links in the thread's network namespace.
std::vector<std::string> real_links_of(pid_t thread);

}  // namespace hcafs::fs
