#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hw/host/codes.h"

namespace hcafs::fs {

// The attributes of a netlink message, as they are being put together.
class NetlinkAttributes {
 public:
  // The most that `nested` can hold, with room to spare: an attribute's length has 16 bits.
  static constexpr std::size_t kMostNestedBytes = 60'000;

  // The fixed header of a family, such as struct ifinfomsg, which comes before the attributes.
  template <typename Header>
  static NetlinkAttributes after(const Header& header) {
    NetlinkAttributes attributes;
    attributes.bytes_ = to_bytes(header);
    return attributes;
  }

  template <typename T>
  NetlinkAttributes& number(unsigned type, std::type_identity_t<T> value) {
    return bytes(type, to_bytes(value));
  }
  NetlinkAttributes& text(unsigned type, std::string_view text) {
    return bytes(type, std::string(text) + '\0');
  }
  NetlinkAttributes& nested(unsigned type, const NetlinkAttributes& inner) {
    return bytes(type, inner.bytes_);
  }
  NetlinkAttributes& bytes(unsigned type, std::string_view value);
  NetlinkAttributes& append(const NetlinkAttributes& more) {
    bytes_ += more.bytes_;
    return *this;
  }

  [[nodiscard]] const std::string& encoded() const { return bytes_; }

 private:
  std::string bytes_;
};

struct NetlinkAttribute {
  unsigned type = 0;
  std::string_view value;

  // The value up to its terminating NUL.
  [[nodiscard]] std::string_view text() const { return value.substr(0, value.find('\0')); }
};
// Parses the attributes in `bytes`, and stops at the first incomplete attribute.
std::vector<NetlinkAttribute> attributes_in(std::string_view bytes);

std::string netlink_message(unsigned type, unsigned flags, std::string_view payload,
                            std::uint32_t sequence = 0, std::uint32_t port_id = 0);
// Puts `message` in the last datagram if it fits the page that clients read with.
void add_to_datagrams(std::vector<std::string>& datagrams, const std::string& message);

// What the kernel sends to a multicast group.
struct Notification {
  unsigned group = 0;
  std::string datagram;
};

// One message from a client, which refers to that client's bytes.
struct NetlinkRequest {
  std::uint16_t type = 0;
  std::uint16_t flags = 0;
  std::uint32_t sequence = 0;
  std::string_view whole;
  // The size of its family's fixed header.
  std::size_t header_bytes = 0;
  bool may_dump = true;

  // Takes the next whole message off `datagram`.
  static std::optional<NetlinkRequest> take(std::string_view& datagram);

  [[nodiscard]] bool is_dump() const;
  // Returns the family's fixed header, padded with zeros if the message is too short.
  template <typename Header>
  [[nodiscard]] Header header() const {
    return from_bytes<Header>(payload());
  }
  [[nodiscard]] std::string_view payload() const;
  [[nodiscard]] std::vector<NetlinkAttribute> attributes() const;
  // These fail with EINVAL if the attribute is missing or has the wrong size.
  [[nodiscard]] Result<std::string_view> attribute(unsigned wanted) const;
  [[nodiscard]] Result<std::uint32_t> number(unsigned wanted) const;
  [[nodiscard]] Result<std::string> text(unsigned wanted) const;
  // An 8-bit attribute, which must be 0 or 1.
  [[nodiscard]] Result<bool> flag(unsigned wanted) const;
  // The 32-bit numbers that are nested in it, of whatever type.
  [[nodiscard]] Result<std::vector<std::uint32_t>> numbers(unsigned wanted) const;
  [[nodiscard]] bool has(unsigned wanted) const { return static_cast<bool>(attribute(wanted)); }

  // The datagrams that answer it: the messages and the end of a dump, or an error, or an
  // acknowledgement if one is wanted. The messages have its own type, unless another is given.
  [[nodiscard]] std::vector<std::string> reply(
      const Result<std::vector<NetlinkAttributes>>& messages, std::uint32_t port_id,
      std::optional<unsigned> reply_type = std::nullopt) const;
};

}  // namespace hcafs::fs
