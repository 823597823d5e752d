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

// One message from a client, which refers to that client's bytes.
struct NetlinkRequest {
  std::uint16_t type = 0;
  std::uint16_t flags = 0;
  std::uint32_t sequence = 0;
  std::string_view whole;

  // Takes the next whole message off `datagram`.
  static std::optional<NetlinkRequest> take(std::string_view& datagram);

  [[nodiscard]] bool is_dump() const;
  // EINVAL if it is missing or has the wrong size.
  [[nodiscard]] Result<std::string_view> attribute(unsigned wanted) const;
  [[nodiscard]] Result<std::uint32_t> number(unsigned wanted) const;
  [[nodiscard]] Result<std::string> text(unsigned wanted) const;
  // An 8-bit attribute, which must be 0 or 1.
  [[nodiscard]] Result<bool> flag(unsigned wanted) const;
  // The 32-bit numbers that are nested in it, of whatever type.
  [[nodiscard]] Result<std::vector<std::uint32_t>> numbers(unsigned wanted) const;
  [[nodiscard]] bool has(unsigned wanted) const { return static_cast<bool>(attribute(wanted)); }

  // The datagrams that answer it: the messages and the end of a dump, or an error, or an
  // acknowledgement if one is wanted.
  [[nodiscard]] std::vector<std::string> reply(
      const Result<std::vector<NetlinkAttributes>>& messages, std::uint32_t port_id) const;
};

}  // namespace hcafs::fs
