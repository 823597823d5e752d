#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "hw/host/identity.h"
#include "hw/host/spec.h"

namespace hcafs::hw {

struct GidEntry {
  Gid gid{};
  GidType type = GidType::kV1;
  // Nothing for an entry with no netdev; empty for the port's own.
  std::optional<std::string> netdev;
};

constexpr std::size_t kMaxAddresses = 8192;

// A port's IP addresses, and the GIDs that follow from them.
class GidTable {
 public:
  // Takes `addresses` as the kernel's first scan does: IPv4 before IPv6.
  GidTable(PortSpecPtr spec, Transport transport, const PortIdentity& identity,
           std::vector<Address> addresses);

  // Nothing for an empty slot.
  [[nodiscard]] std::optional<GidEntry> entry(std::uint32_t slot) const;
  // Those of the port and of netdevs above it. On RoCE the default GID is one.
  [[nodiscard]] const std::vector<Address>& addresses() const { return addresses_; }
  [[nodiscard]] std::size_t slots_in_use() const { return entries_.size(); }
  // The default GID follows the MAC, in its slots.
  void set_identity(const PortIdentity& identity);

  // Gives the first slot filled, or nothing if the table had no use or no room for the address,
  // which the port keeps all the same.
  Result<std::optional<std::uint32_t>> add(const Address& address);
  // Changes the settings of an address that the port has.
  void replace(const Address& address);
  // Returns the addresses that it has removed. Their slots become holes.
  Result<std::vector<Address>> remove(const std::function<bool(const Address&)>& is_meant);

 private:
  [[nodiscard]] Status check_takes_addresses() const;
  [[nodiscard]] Result<std::vector<std::uint32_t>> slots_for(const Address& address) const;

  PortSpecPtr spec_;
  Transport transport_;
  Gid default_gid_;
  std::vector<Address> addresses_;
  std::map<std::uint32_t, GidEntry> entries_;
};

}  // namespace hcafs::hw
