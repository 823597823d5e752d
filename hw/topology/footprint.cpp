#include "hw/topology/footprint.h"

namespace hcafs::hw {
namespace {

// This estimate of one file or counter is fixed, so that every build accepts the same topologies.
constexpr std::size_t kEntryBytes = 256;
constexpr std::size_t kMostFootprintBytes = 1 << 30;

}  // namespace

Status Footprint::add(const PortSpec& port) {
  if (!counted_.insert(&port).second) return {};
  add_files(port.files);
  add_files(port.netdev_files);
  add_counters(port.counters);
  return check();
}

Status Footprint::add(const DeviceSpec& device) {
  if (!counted_.insert(&device).second) return {};
  add_files(device.files);
  if (device.pci) add_files(device.pci->files);
  add_counters(device.counters);
  for (const PortSpecPtr& port : device.ports) TRY(add(*port));
  for (const auto& [role, variant] : device.variants) TRY(add(*variant));
  return check();
}

void Footprint::add_files(const Files& files) {
  for (const auto& [path, file] : files)
    bytes_ += kEntryBytes + path.size() + file.text.size() +
              (file.in_place_of ? file.in_place_of->size() : 0);
}

void Footprint::add_counters(const CounterDirectories& directories) {
  for (const auto& [name, set] : directories) {
    if (counted_.insert(set.get()).second) bytes_ += kEntryBytes * set->counters().size();
  }
}

Status Footprint::check() const {
  if (bytes_ <= kMostFootprintBytes) return {};
  return invalid(
      "with braces, aliases and models expanded, the files and counters take more than the limit "
      "of {} MiB",
      kMostFootprintBytes >> 20);
}

}  // namespace hcafs::hw
