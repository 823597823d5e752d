#include "hw/host/address_change.h"

#include <vector>

namespace hcafs::hw {

Result<std::optional<PortEvent>> AddressChange::apply_to(GidTable& table) const {
  std::vector<Address> before = table.addresses();
  if (verb == Verb::kAdd) {
    const auto slot = TRY(table.add(address));
    if (table.addresses().size() == before.size()) return std::nullopt;
    return event::AddressAdded{address, slot};
  }
  const std::size_t slots = table.slots_in_use();
  const auto ip = verb == Verb::kDelete ? std::optional(address.ip) : std::nullopt;
  TRY(ip ? table.remove(*ip) : table.clear());
  std::erase_if(before, [&](const Address& each) { return ip && each.ip != *ip; });
  return event::AddressesRemoved{std::move(before), slots - table.slots_in_use(), ip};
}

Status AddressChange::check(GidTable table) const {
  TRY(apply_to(table));
  return {};
}

}  // namespace hcafs::hw
