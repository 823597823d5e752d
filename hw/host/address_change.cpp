#include "hw/host/address_change.h"

#include <vector>

namespace hcafs::hw {

Result<std::optional<PortEvent>> AddressChange::apply_to(GidTable& table) const {
  if (verb == Verb::kAdd) {
    const std::size_t count = table.addresses().size();
    const auto slot = TRY(table.add(address));
    if (table.addresses().size() == count) return std::nullopt;
    return event::AddressAdded{address, slot};
  }
  if (verb == Verb::kReplace) {
    table.replace(address);
    return event::AddressAdded{address, std::nullopt};
  }
  const std::size_t slots = table.slots_in_use();
  std::vector<Address> removed = TRY(table.remove([&](const Address& each) {
    return verb == Verb::kClear ||
           (verb == Verb::kDelete ? each.ip == address.ip : each.clashes_with(address));
  }));
  const auto ip = verb == Verb::kClear ? std::nullopt : std::optional(address.ip);
  if (ip && removed.empty())
    return failure(EADDRNOTAVAIL, "the port does not have {}", to_ip_string(*ip));
  return event::AddressesRemoved{std::move(removed), slots - table.slots_in_use(), ip};
}

Status AddressChange::check(GidTable table) const {
  TRY(apply_to(table));
  return {};
}

}  // namespace hcafs::hw
