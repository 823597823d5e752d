#pragma once

#include <optional>

#include "hw/host/gid_table.h"
#include "hw/host/port_events.h"

namespace hcafs::hw {

struct AddressChange {
  // kDelete removes the IP address with any prefix, and kDeleteOne only with the given prefix.
  // kClear removes the default GID too.
  enum class Verb : std::uint8_t { kAdd, kReplace, kDelete, kDeleteOne, kClear };

  Verb verb = Verb::kAdd;
  Address address;

  // Returns the event that says what changed, or nullopt if the table had the address already.
  Result<std::optional<PortEvent>> apply_to(GidTable& table) const;
  // Whether `apply_to` would succeed.
  [[nodiscard]] Status check(GidTable table) const;
};

}  // namespace hcafs::hw
