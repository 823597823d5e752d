#include "hw/util/ids.h"

#include <arpa/inet.h>
#include <endian.h>
#include <fmt/compile.h>

#include <algorithm>
#include <bit>

#include "hw/util/bytes.h"
#include "hw/util/text.h"

namespace hcafs::hw {
namespace {

// `count` groups of `digits` hexadecimal digits, joined by colons.
std::optional<std::uint64_t> parse_groups(std::string_view text, std::size_t count,
                                          std::size_t digits) {
  if (text.size() != count * (digits + 1) - 1) return std::nullopt;
  std::string joined;
  for (const std::string& group : split(text, ':')) {
    if (group.size() != digits) return std::nullopt;
    joined += group;
  }
  return joined.size() == count * digits ? parse_digits(joined, 16) : std::nullopt;
}

}  // namespace

Mac Mac::from_bytes(std::string_view bytes) {
  return {be64toh(hcafs::from_bytes<std::uint64_t>(std::string(2, '\0').append(bytes)))};
}

std::string Mac::bytes() const { return to_bytes(htobe64(value)).substr(2); }

Gid make_gid(std::uint64_t prefix, Guid interface) {
  return std::bit_cast<Gid>(std::array{htobe64(prefix), htobe64(interface.value)});
}

std::string to_string(Guid guid) {
  const auto group = [&](int at) { return guid.value >> (48 - 16 * at) & 0xffff; };
  return fmt::format("{:04x}:{:04x}:{:04x}:{:04x}", group(0), group(1), group(2), group(3));
}

std::string to_string(const Gid& gid) {
  std::string text;
  for (std::size_t at = 0; at < gid.size(); at += 2) {
    text += fmt::format("{}{:02x}{:02x}", at == 0 ? "" : ":", gid[at], gid[at + 1]);
  }
  return text;
}

std::string to_string(Mac mac) {
  return fmt::format("{:02x}",
                     fmt::join(from_bytes<std::array<std::uint8_t, 6>>(mac.bytes()), ":"));
}

std::string to_string(PciAddress address) {
  return fmt::format(FMT_COMPILE("{:04x}:{:02x}:{:02x}.{}"), address.domain, address.bus,
                     address.devfn >> 3, address.function());
}

std::string to_string(DeviceNumber number) {
  return fmt::format("{}:{}", number.major, number.minor);
}

std::string to_ip_string(const Gid& gid) {
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  const std::string text = inet_ntop(AF_INET6, gid.data(), buffer.data(), buffer.size());
  return is_ipv4(gid) ? text.substr(text.rfind(':') + 1) : text;
}

std::optional<Guid> parse_guid(std::string_view text) {
  const auto value = same_word(text.substr(0, 2), "0x") ? parse_digits(text.substr(2), 16)
                                                        : parse_groups(text, 4, 4);
  return value ? std::optional(Guid{*value}) : std::nullopt;
}

std::optional<Mac> parse_mac(std::string_view text) {
  const auto value = parse_groups(text, 6, 2);
  return value ? std::optional(Mac{*value}) : std::nullopt;
}

std::optional<PciAddress> parse_pci_address(std::string_view text) {
  constexpr std::size_t kTail = std::string_view("3b:00.0").size();
  if (text.size() < kTail) return std::nullopt;
  const std::string_view head = text.substr(0, text.size() - kTail);
  const std::string_view tail = text.substr(head.size());
  if (tail[5] != '.' || (!head.empty() && !head.ends_with(':'))) return std::nullopt;
  const auto domain = head.empty() ? std::optional<std::uint64_t>(0)
                                   : parse_digits(head.substr(0, head.size() - 1), 16);
  const auto bus_and_slot = parse_groups(tail.substr(0, 5), 2, 2);
  const auto function = parse_digits(tail.substr(6), 8);
  if (!domain || *domain > 0xffffffff || !bus_and_slot || (*bus_and_slot & 0xff) > 31 || !function)
    return std::nullopt;
  return PciAddress{static_cast<std::uint32_t>(*domain),
                    static_cast<std::uint8_t>(*bus_and_slot >> 8),
                    static_cast<std::uint8_t>(*bus_and_slot << 3 | *function)};
}

std::optional<Gid> parse_ip(std::string_view text) {
  const std::string ipv6 =
      (text.find(':') == std::string_view::npos ? "::ffff:" : "") + std::string(text);
  Gid gid{};
  const bool has_dots = text.find_first_of(":.") != std::string_view::npos;
  return has_dots && inet_pton(AF_INET6, ipv6.c_str(), gid.data()) == 1 ? std::optional(gid)
                                                                        : std::nullopt;
}

bool is_ipv4(const Gid& gid) {
  constexpr std::array<std::uint8_t, 12> kMapped = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
  return std::equal(kMapped.begin(), kMapped.end(), gid.begin());
}

}  // namespace hcafs::hw
