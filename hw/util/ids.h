#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace hcafs::hw {

using PortNumber = std::uint32_t;
using Lid = std::uint16_t;
using Gid = std::array<std::uint8_t, 16>;

struct Guid {
  std::uint64_t value = 0;
  auto operator<=>(const Guid&) const = default;
};

struct Mac {
  // The low 48 bits.
  std::uint64_t value = 0;
  auto operator<=>(const Mac&) const = default;

  // These convert from and to six bytes in network order.
  static Mac from_bytes(std::string_view bytes);
  [[nodiscard]] std::string bytes() const;
  [[nodiscard]] Guid eui64() const {
    return {((value >> 24) ^ 0x020000) << 40 | 0xfffeULL << 24 | (value & 0xffffff)};
  }
};

struct PciAddress {
  std::uint32_t domain = 0;
  std::uint8_t bus = 0;
  // Five bits of slot, three of function.
  std::uint8_t devfn = 0;
  auto operator<=>(const PciAddress&) const = default;

  [[nodiscard]] unsigned function() const { return devfn & 7U; }
  // Returns the address of another function on the same card.
  [[nodiscard]] PciAddress with_function(unsigned number) const {
    return {domain, bus, static_cast<std::uint8_t>((devfn & 0xf8U) | number)};
  }
};

// The major and minor number of a character device.
struct DeviceNumber {
  std::uint32_t major = 0;
  std::uint32_t minor = 0;
};

constexpr std::uint64_t kLinkLocalPrefix = 0xfe80ULL << 48;

Gid make_gid(std::uint64_t prefix, Guid interface);
// Whether it is an IPv4 address, which a GID holds in its last four bytes.
bool is_ipv4(const Gid& gid);

// These format an id as sysfs does.
std::string to_string(Guid guid);
std::string to_string(const Gid& gid);
std::string to_string(Mac mac);
std::string to_string(PciAddress address);
std::string to_string(DeviceNumber number);
// Formats a GID as an IP address: 192.0.2.1 or fe80::1.
std::string to_ip_string(const Gid& gid);

// These parse the sysfs formats, in either letter case. A PCI address may omit its domain, and a
// GUID may be one hexadecimal number. An IP address gives its RoCE GID, as in rdma_ip2gid().
std::optional<Guid> parse_guid(std::string_view text);
std::optional<Mac> parse_mac(std::string_view text);
std::optional<PciAddress> parse_pci_address(std::string_view text);
std::optional<Gid> parse_ip(std::string_view text);

}  // namespace hcafs::hw
