#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "fs/root/views.h"
#include "hw/os/descriptor.h"

namespace hcafs::mount {

// Nothing can be created in sysfs, so a view of ours covers each of these, and the original entries
// are put back on top.
constexpr std::string_view kCoveredDirectories[] = {"sys/class", "sys/bus", "sys/devices",
                                                    "sys/dev/char", "sys/module"};
constexpr std::string_view kVirtualLinks = "sys/devices/virtual/net";

// Where a view expects the machine's own kVirtualLinks.
std::string real_links_path();
// Where "sys/class" is in the sysfs that is mounted at `sysfs`.
std::string in_sysfs(const std::string& sysfs, std::string_view path);

// Decides which entries of the machine's sysfs show beside ours in one covered directory.
struct SysfsPlan {
  std::string sysfs;
  // Returns the sorted names in one of our directories, such as "sys/class".
  std::function<std::vector<std::string>(const std::string&)> own_names;
  // Opens the machine's directory of network links.
  std::function<Descriptor(const std::string&)> open_links;

  std::vector<fs::ForeignEntry> entries;
  // The entries that are put back on top of the view.
  std::vector<std::string> bound;
  // What `open_links` gave, if this part of sysfs has such a directory.
  Descriptor links;

  // Returns false if the machine's directory cannot be read.
  bool add(const std::string& directory);
};

// The directories through which a PCI function of the machine leads to its RDMA devices.
std::set<std::string> real_device_directories();

}  // namespace hcafs::mount
