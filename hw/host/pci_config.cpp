#include "hw/host/pci_config.h"

#include <linux/pci_regs.h>

#include <algorithm>

namespace hcafs::hw {
namespace {

constexpr std::size_t kExpressAt = 0x60;
constexpr std::uint64_t kBarSize = 32 << 20;
constexpr std::uint64_t kBarFlags = PCI_BASE_ADDRESS_MEM_TYPE_64 | PCI_BASE_ADDRESS_MEM_PREFETCH;

std::uint64_t bar_of(const PciFunction& function) {
  const PciAddress address = function.pci().value().address;
  return (std::uint64_t{address.domain & 0xffU} << 16 | std::uint64_t{address.bus} << 8 |
          address.devfn) *
             kBarSize +
         (1ULL << 37);
}

// The lowest and the highest bus behind a bridge.
std::pair<std::uint8_t, std::uint8_t> buses_behind(Host& host, PciAddress bridge) {
  std::pair<std::uint8_t, std::uint8_t> range(0xff, 0);
  for (const PciFunctionPtr& child : host.inventory().behind(bridge)) {
    const PciAddress address = child->pci().value().address;
    range = {std::min(range.first, address.bus),
             std::max({range.second, address.bus, buses_behind(host, address).second})};
  }
  return range;
}

}  // namespace

std::string pci_config_space(Host& host, const PciFunction& function) {
  const PciSpec& pci = function.spec().pci.value();
  const PciAddress address = function.pci().value().address;
  const bool is_bridge = !function.driver;
  std::string space(PCI_CFG_SPACE_EXP_SIZE, '\0');
  const auto put = [&](std::size_t at, std::size_t bytes, std::uint64_t value) {
    for (std::size_t byte = 0; byte < bytes; ++byte)
      space[at + byte] = static_cast<char>(value >> (8 * byte));
  };

  put(PCI_VENDOR_ID, 2, pci.vendor);
  put(PCI_DEVICE_ID, 2, pci.device);
  put(PCI_COMMAND, 2,
      function.is_bound() ? PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER | PCI_COMMAND_INTX_DISABLE : 0);
  put(PCI_STATUS, 2, PCI_STATUS_CAP_LIST);
  put(PCI_CLASS_REVISION, 4, pci.class_code << 8 | pci.revision);
  const unsigned multi_function = is_bridge || function.spec().functions > 1 ? 0x80 : 0;
  put(PCI_HEADER_TYPE, 1, multi_function | (is_bridge ? unsigned{PCI_HEADER_TYPE_BRIDGE} : 0U));
  put(PCI_CAPABILITY_LIST, 1, kExpressAt);
  if (is_bridge) {
    const auto [secondary, subordinate] = buses_behind(host, address);
    put(PCI_PRIMARY_BUS, 1, address.bus);
    put(PCI_SECONDARY_BUS, 1, std::min(secondary, subordinate));
    put(PCI_SUBORDINATE_BUS, 1, subordinate);
  } else {
    put(PCI_BASE_ADDRESS_0, 8, bar_of(function) | kBarFlags);
    put(PCI_SUBSYSTEM_VENDOR_ID, 2, pci.subsystem_vendor);
    put(PCI_SUBSYSTEM_ID, 2, pci.subsystem_device);
  }

  constexpr unsigned kExpressVersion = 2;
  const unsigned link =
      pci.generation == 0 ? 0U : static_cast<unsigned>(pci.width << 4 | pci.generation);
  put(kExpressAt + PCI_CAP_LIST_ID, 1, PCI_CAP_ID_EXP);
  put(kExpressAt + PCI_EXP_FLAGS, 2,
      kExpressVersion |
          (is_bridge ? unsigned{PCI_EXP_TYPE_ROOT_PORT} : unsigned{PCI_EXP_TYPE_ENDPOINT}) << 4);
  put(kExpressAt + PCI_EXP_DEVCAP, 4, is_bridge ? 0 : PCI_EXP_DEVCAP_FLR);
  put(kExpressAt + PCI_EXP_LNKCAP, 4, link);
  put(kExpressAt + PCI_EXP_LNKSTA, 2, link);
  return space;
}

std::vector<PciResource> pci_resources(const PciFunction& function) {
  // IORESOURCE_MEM, _PREFETCH, _MEM_64 and _SIZEALIGN.
  constexpr std::uint64_t kResourceFlags = 0x142200 | kBarFlags;
  std::vector<PciResource> resources(function.driver ? 13 : 17);
  if (function.driver)
    resources.front() = {bar_of(function), bar_of(function) + kBarSize - 1, kResourceFlags};
  return resources;
}

}  // namespace hcafs::hw
