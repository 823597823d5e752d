#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "hw/host/pci_function.h"

namespace hcafs::hw {

// PCI Express links. Both ends of one show the same speed and width, which follow from what each
// end can do and from how the card below has trained.

enum class PciRole : std::uint8_t { kEndpoint, kRootPort, kUpstreamPort, kDownstreamPort };
PciRole pci_role(const PciFunction& function);

// The function's Link Capabilities. A bridge that states none keeps up with all behind it.
PcieLink max_link(const PciFunction& function);
// Its Link Status. A root or downstream port reports the link below it.
PcieLink current_link(const PciFunction& function);

// "8.0 GT/s PCIe", as pci_speed_string has it.
std::string speed_name(PcieLink link);
std::uint64_t megabits_per_second(PcieLink link);

// The slowest link on the way to the root, if that is slower than the card.
struct Bottleneck {
  PcieLink link;
  // The port above that link.
  PciAddress at;
};
std::optional<Bottleneck> bottleneck(const PciFunction& function);
// The bits per second that such a link carries. A virtual function has that of its physical one.
std::optional<std::uint64_t> bus_limit(const Adapter& adapter);

// The root port above it; null on a root bus.
PciFunctionPtr root_port_of(const PciFunction& function);

}  // namespace hcafs::hw
