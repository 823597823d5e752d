#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "hw/host/spec.h"
#include "tools/capture/source_tree.h"

namespace hcafs::capture {

// What a source holds about one RDMA device, or an adapter that has none, file by file and not yet
// interpreted.
struct SurveyedDevice {
  // Empty for an adapter with no RDMA device.
  std::string name;
  // Paths are relative to the device's directory, and include directories.
  hw::Files files;
  // False if the file modes come from a source checkout and not from sysfs.
  bool has_modes = true;
  // The PCI addresses from the root bus down to the function; empty if the source does not say.
  std::vector<hw::PciAddress> pci_path;
  bool is_software = false;
  hw::Files pci;
  // The function's AER counts and sensor, and those bridges of `pci_path` that the source has.
  hw::Files health;
  std::map<hw::PciAddress, hw::Files> bridges;
  // The device's netdevs, with their bonds and IPoIB children. A `master` file names the bond.
  std::map<std::string, hw::Files> netdevs;
  // Whether the source records netdevs at all, so that an empty `netdevs` means none.
  bool shows_netdevs = false;
  bool has_unbound_auxiliary = false;
  // False if the source lists uverbs nodes, and none of this device.
  bool has_verbs = true;
  // True for a paste, where a missing file is unknown and not absent. `hints` holds the pasted
  // facts that sysfs has no file for, such as ports/1/active_mtu.
  bool is_partial = false;
  hw::Files hints;
  // What a paste shows to be absent: a file, or ports/N/netdev for that port's netdev.
  std::set<std::string> lacks;
  RealTime surveyed_at;
};

// Devices are in the kernel's registration order, as far as the source shows it. Adapters that have
// none come last.
using Survey = std::vector<SurveyedDevice>;

struct SurveyWatcher {
  std::function<void(const std::string&)> warn = [](const std::string&) {};
  // Gets the count of files so far.
  std::function<void(std::size_t)> progress = [](std::size_t) {};
  // Reports an assumption that the capture made. A note does not mean that anything is wrong.
  std::function<void(const std::string&)> note = [](const std::string&) {};
};

// Whether to look into a directory of the device of that name.
using SurveyGuide = std::function<bool(const std::string& device, const std::string& directory)>;

// Finds the devices wherever they are in the source; ENODEV if there is none. With a guide it looks
// at RDMA devices alone.
Result<Survey> survey(SourceTree& source, const SurveyWatcher& watcher = {},
                      const SurveyGuide& guide = {});

// Returns a file's trimmed text, or nullopt unless it was read successfully.
std::optional<std::string> value_in(const hw::Files& files, std::string_view path);
// Decimal, or hexadecimal after 0x.
std::optional<std::uint64_t> number_in(const hw::Files& files, std::string_view path,
                                       std::uint64_t most = ~0ULL);
// The names right below a directory; "" is the top.
std::vector<std::string> names_below(const hw::Files& files, const std::string& directory);

bool is_pci_attribute(std::string_view name);
// Whether an IPoIB netdev is a child of another.
bool is_ipoib_child(const hw::Files& netdev);

}  // namespace hcafs::capture
