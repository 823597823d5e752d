#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/capture/source_tree.h"

namespace hcafs::capture {

// What a source holds about one RDMA device, file by file and not yet interpreted.
struct SurveyedDevice {
  std::string name;
  // Paths are relative to the device's directory, and include directories.
  hw::Files files;
  // False if the file modes come from a source checkout and not from sysfs.
  bool has_modes = true;
  // The PCI addresses from the root bus down to the function; empty if the source does not say.
  std::vector<hw::PciAddress> pci_path;
  bool is_software = false;
  hw::Files pci;
  std::map<std::string, hw::Files> netdevs;
  // Whether the source records netdevs at all, so that an empty `netdevs` means none.
  bool shows_netdevs = false;
  RealTime surveyed_at;
};

// Devices are in the kernel's registration order, as far as the source shows it.
using Survey = std::vector<SurveyedDevice>;

struct SurveyWatcher {
  std::function<void(const std::string&)> warn = [](const std::string&) {};
  // Gets the count of files so far.
  std::function<void(std::size_t)> progress = [](std::size_t) {};
};

// Finds the devices wherever they are in the source; ENODEV if there is none.
Result<Survey> survey(SourceTree& source, const SurveyWatcher& watcher = {});

// Returns a file's trimmed text, or nullopt unless it was read successfully.
std::optional<std::string> value_in(const hw::Files& files, std::string_view path);
// Decimal, or hexadecimal after 0x.
std::optional<std::uint64_t> number_in(const hw::Files& files, std::string_view path,
                                       std::uint64_t most = ~0ULL);
// The names right below a directory; "" is the top.
std::vector<std::string> names_below(const hw::Files& files, const std::string& directory);

}  // namespace hcafs::capture
