#include "fs/abi/netlink_message.h"

#include <linux/netlink.h>

#include <algorithm>

namespace hcafs::fs {
namespace {

constexpr std::size_t aligned(std::size_t size) { return (size + 3) / 4 * 4; }

struct TakenAttribute {
  unsigned type;
  std::string_view value;
};

// Takes the next whole attribute off `rest`.
std::optional<TakenAttribute> take_attribute(std::string_view& rest) {
  constexpr unsigned kTypeBits = 0x3fff;
  const auto header = from_bytes<nlattr>(rest);
  if (header.nla_len < sizeof(header) || header.nla_len > rest.size()) return std::nullopt;
  const std::string_view value = rest.substr(sizeof(header), header.nla_len - sizeof(header));
  rest.remove_prefix(std::min(rest.size(), aligned(header.nla_len)));
  return TakenAttribute{header.nla_type & kTypeBits, value};
}

}  // namespace

NetlinkAttributes& NetlinkAttributes::bytes(unsigned type, std::string_view value) {
  bytes_ += to_bytes(nlattr{static_cast<std::uint16_t>(sizeof(nlattr) + value.size()),
                            static_cast<std::uint16_t>(type)});
  bytes_ += value;
  bytes_.resize(aligned(bytes_.size()));
  return *this;
}

std::optional<NetlinkRequest> NetlinkRequest::take(std::string_view& datagram) {
  const auto header = from_bytes<nlmsghdr>(datagram);
  if (header.nlmsg_len < sizeof(header) || header.nlmsg_len > datagram.size()) return std::nullopt;
  const std::string_view whole = datagram.substr(0, header.nlmsg_len);
  datagram.remove_prefix(std::min(datagram.size(), aligned(whole.size())));
  return NetlinkRequest{header.nlmsg_type, header.nlmsg_flags, header.nlmsg_seq, whole};
}

bool NetlinkRequest::is_dump() const { return (flags & NLM_F_DUMP) != 0; }

Result<std::string_view> NetlinkRequest::attribute(unsigned wanted) const {
  std::string_view rest = whole.substr(sizeof(nlmsghdr));
  while (const auto each = take_attribute(rest)) {
    if (each->type == wanted) return each->value;
  }
  return invalid("attribute {} is missing", wanted);
}

Result<std::uint32_t> NetlinkRequest::number(unsigned wanted) const {
  const std::string_view value = TRY(attribute(wanted));
  if (value.size() != sizeof(std::uint32_t))
    return invalid("attribute {} is no 32-bit number", wanted);
  return from_bytes<std::uint32_t>(value);
}

Result<std::string> NetlinkRequest::text(unsigned wanted) const {
  const std::string_view value = TRY(attribute(wanted));
  return std::string(value.substr(0, value.find('\0')));
}

Result<bool> NetlinkRequest::flag(unsigned wanted) const {
  const std::string_view value = TRY(attribute(wanted));
  if (value.size() != 1 || from_bytes<std::uint8_t>(value) > 1)
    return invalid("attribute {} is neither 0 nor 1", wanted);
  return value[0] != 0;
}

Result<std::vector<std::uint32_t>> NetlinkRequest::numbers(unsigned wanted) const {
  std::string_view rest = TRY(attribute(wanted));
  std::vector<std::uint32_t> values;
  while (const auto each = take_attribute(rest)) {
    if (each->value.size() != sizeof(std::uint32_t))
      return invalid("attribute {} holds more than 32-bit numbers", wanted);
    values.push_back(from_bytes<std::uint32_t>(each->value));
  }
  return values;
}

std::vector<std::string> NetlinkRequest::reply(
    const Result<std::vector<NetlinkAttributes>>& messages, std::uint32_t port_id) const {
  // Clients read with buffers of a page.
  constexpr std::size_t kDatagramBytes = 3840;
  std::vector<std::string> datagrams;
  const auto add = [&](unsigned kind, unsigned message_flags, const std::string& payload) {
    const std::size_t size = sizeof(nlmsghdr) + payload.size();
    if (datagrams.empty() || !is_dump() || datagrams.back().size() + size > kDatagramBytes)
      datagrams.emplace_back();
    datagrams.back() +=
        to_bytes(nlmsghdr{static_cast<std::uint32_t>(size), static_cast<std::uint16_t>(kind),
                          static_cast<std::uint16_t>(message_flags), sequence, port_id}) +
        payload;
  };
  for (std::size_t at = 0; messages && at < messages->size(); ++at)
    add(type, is_dump() ? NLM_F_MULTI : 0, (*messages)[at].encoded());
  if (messages && is_dump()) {
    add(NLMSG_DONE, NLM_F_MULTI, to_bytes(0));
  } else if (!messages || (flags & NLM_F_ACK) != 0) {
    add(NLMSG_ERROR, NLM_F_CAPPED,
        to_bytes(nlmsgerr{-messages.code(), from_bytes<nlmsghdr>(whole)}));
  }
  return datagrams;
}

}  // namespace hcafs::fs
