#include "fs/abi/netlink_message.h"

#include <linux/netlink.h>

#include <algorithm>

namespace hcafs::fs {
namespace {

constexpr std::size_t aligned(std::size_t size) { return (size + 3) / 4 * 4; }

}  // namespace

std::vector<NetlinkAttribute> attributes_in(std::string_view bytes) {
  constexpr unsigned kTypeBits = 0x3fff;
  std::vector<NetlinkAttribute> attributes;
  while (true) {
    const auto header = from_bytes<nlattr>(bytes);
    if (header.nla_len < sizeof(header) || header.nla_len > bytes.size()) return attributes;
    attributes.push_back({header.nla_type & kTypeBits,
                          bytes.substr(sizeof(header), header.nla_len - sizeof(header))});
    bytes.remove_prefix(std::min(bytes.size(), aligned(header.nla_len)));
  }
}

std::string netlink_message(unsigned type, unsigned flags, std::string_view payload,
                            std::uint32_t sequence, std::uint32_t port_id) {
  return to_bytes(nlmsghdr{static_cast<std::uint32_t>(sizeof(nlmsghdr) + payload.size()),
                           static_cast<std::uint16_t>(type), static_cast<std::uint16_t>(flags),
                           sequence, port_id})
      .append(payload);
}

void add_to_datagrams(std::vector<std::string>& datagrams, const std::string& message) {
  constexpr std::size_t kDatagramBytes = 3840;
  if (datagrams.empty() ||
      (!datagrams.back().empty() && datagrams.back().size() + message.size() > kDatagramBytes))
    datagrams.emplace_back();
  datagrams.back() += message;
}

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

bool NetlinkRequest::is_dump() const { return may_dump && (flags & NLM_F_DUMP) != 0; }

std::string_view NetlinkRequest::payload() const { return whole.substr(sizeof(nlmsghdr)); }

std::vector<NetlinkAttribute> NetlinkRequest::attributes() const {
  return attributes_in(payload().substr(std::min(header_bytes, payload().size())));
}

Result<std::string_view> NetlinkRequest::attribute(unsigned wanted) const {
  for (const NetlinkAttribute& each : attributes()) {
    if (each.type == wanted) return each.value;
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
  return std::string(NetlinkAttribute{wanted, TRY(attribute(wanted))}.text());
}

Result<bool> NetlinkRequest::flag(unsigned wanted) const {
  const std::string_view value = TRY(attribute(wanted));
  if (value.size() != 1 || from_bytes<std::uint8_t>(value) > 1)
    return invalid("attribute {} is neither 0 nor 1", wanted);
  return value[0] != 0;
}

Result<std::vector<std::uint32_t>> NetlinkRequest::numbers(unsigned wanted) const {
  std::vector<std::uint32_t> values;
  for (const NetlinkAttribute& each : attributes_in(TRY(attribute(wanted)))) {
    if (each.value.size() != sizeof(std::uint32_t))
      return invalid("attribute {} holds more than 32-bit numbers", wanted);
    values.push_back(from_bytes<std::uint32_t>(each.value));
  }
  return values;
}

std::vector<std::string> NetlinkRequest::reply(
    const Result<std::vector<NetlinkAttributes>>& messages, std::uint32_t port_id,
    std::optional<unsigned> reply_type) const {
  std::vector<std::string> datagrams;
  const auto add = [&](unsigned kind, unsigned message_flags, const std::string& body) {
    if (!is_dump()) datagrams.emplace_back();
    add_to_datagrams(datagrams, netlink_message(kind, message_flags, body, sequence, port_id));
  };
  for (std::size_t at = 0; messages && at < messages->size(); ++at)
    add(reply_type.value_or(type), is_dump() ? NLM_F_MULTI : 0, (*messages)[at].encoded());
  if (messages && is_dump()) {
    add(NLMSG_DONE, NLM_F_MULTI, to_bytes(0));
  } else if (!messages || (flags & NLM_F_ACK) != 0) {
    add(NLMSG_ERROR, NLM_F_CAPPED,
        to_bytes(nlmsgerr{-messages.code(), from_bytes<nlmsghdr>(whole)}));
  }
  return datagrams;
}

}  // namespace hcafs::fs
