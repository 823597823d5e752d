#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "hw/sim/clock.h"
#include "hw/util/ids.h"

namespace hcafs::hw {

// An IP address of a port or a netdev. An IPv4 address is mapped, as in a GID.
struct Address {
  Gid ip{};
  // The first slot of the GID table that it must take.
  std::optional<std::uint32_t> slot;
  // A VLAN, bond or macvlan on top of the port. It is empty for the port's own netdev.
  std::string netdev;
  std::optional<std::uint8_t> prefix;

  // The other members are what `ip address add` can set.
  // The other end of a point-to-point link. The prefix then belongs to that address.
  std::optional<Gid> peer;
  // nullopt means the subnet's own broadcast address, and all zeros means none.
  std::optional<Gid> broadcast;
  // A label that is empty or starts with a colon follows the name of the netdev.
  std::string label;
  // An RT_SCOPE_, for IPv4.
  std::uint8_t scope = 0;
  // The IFA_F_ bits that a user can set.
  std::uint32_t flags = 0;
  std::uint32_t metric = 0;
  // nullopt means forever.
  std::optional<Time> valid_until;
  std::optional<Time> preferred_until;

  [[nodiscard]] std::uint8_t prefix_length() const {
    return prefix.value_or(is_ipv4(ip) ? 24 : 64);
  }
  // Whether both are IPv4 addresses with the same prefix length and the same network.
  [[nodiscard]] bool shares_subnet(const Address& other) const;
  // Whether a netdev cannot have both. It can have one IPv4 address with several prefixes.
  [[nodiscard]] bool clashes_with(const Address& other) const {
    return ip == other.ip && netdev == other.netdev && (!is_ipv4(ip) || shares_subnet(other));
  }
  [[nodiscard]] std::string label_on(const std::string& netdev_name) const {
    return label.empty() || label.starts_with(':') ? netdev_name + label : label;
  }
  // The prefix length and the network's bits of an IPv4 address.
  [[nodiscard]] std::uint64_t subnet_key() const;
  bool operator==(const Address&) const = default;
};

}  // namespace hcafs::hw
