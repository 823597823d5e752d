#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "hw/host/pci_function.h"
#include "hw/util/numbers.h"

namespace hcafs::hw {

// Finds cards their place on the PCI bus, and keeps the bridges above them.
//
// A card with no stated address gets a bus of its own behind a root port. Each NUMA node has its
// own root bus, in a domain that no real host is likely to use. With `pci_domain`, each card has a
// root bus of its own there.
class PciSlots {
 public:
  static constexpr std::uint32_t kFirstDomain = 0xca00;

  explicit PciSlots(Host& host) : host_(host) {}

  // Keeps the buses that `spec` states from being given to another card.
  void reserve(const DeviceSpec& spec);
  // With a `sibling`, the location is the next function of the sibling's card.
  Result<PciLocation> take(const DeviceSpec& spec, const PciFunction* sibling);
  Result<PciLocation> take_virtual(const PciFunctionPtr& physical, std::uint32_t index);
  // Finds the removed bridges above `location` again, and points it at those that are there now.
  void rescan_above(PciLocation& location);
  // A bridge goes with the last function behind it.
  void give_back(const PciLocation& location);

 private:
  using Bus = std::pair<std::uint32_t, std::uint8_t>;

  Result<PciLocation> occupy(PciLocation location);
  Result<PciLocation> take_stated(const PciSpec& pci, int numa_node);
  void note_bridges(const PciSpec& pci);
  Result<PciLocation> take_free(const PciSpec& pci, int numa_node);
  // The addresses of a root port and of the card behind it; nothing once the domain is full.
  [[nodiscard]] std::optional<std::pair<PciAddress, PciAddress>> free_in_domain(
      std::uint32_t domain) const;
  std::shared_ptr<Card> card_at(PciAddress address, const PciSpec& pci,
                                std::optional<int> temperature);
  PciFunctionPtr bridge_at(PciAddress address, std::uint8_t secondary_bus, PciFunctionPtr above,
                           int numa_node);

  Host& host_;

  std::set<Bus> stated_buses_;
  // Functions that are in the machine, even if the kernel was told to forget them.
  std::set<PciAddress> occupied_;
  // For each bridge, how many functions and bridges are right behind it.
  std::map<PciAddress, std::size_t> users_;
  std::map<int, NumberPool> free_slots_;
  std::map<PciAddress, std::uint32_t> slot_of_bridge_;
  std::map<PciAddress, PciSpec> described_bridges_;
  // By the address of function 0.
  std::map<PciAddress, std::weak_ptr<Card>> cards_;
};

}  // namespace hcafs::hw
