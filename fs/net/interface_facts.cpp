#include "fs/net/interface_facts.h"

#include <endian.h>
#include <linux/if_addr.h>
#include <net/if.h>

#include "hw/host/device.h"
#include "hw/host/host.h"
#include "hw/util/bytes.h"

namespace hcafs::fs {

std::uint32_t visible_flags(const hw::Netdev& netdev) {
  // <net/if.h> lacks it, and cannot stand beside <linux/if.h> everywhere.
  constexpr std::uint32_t kLowerUp = 1 << 16;
  return netdev.flags() | (netdev.has_carrier() ? IFF_RUNNING | kLowerUp : 0);
}

std::uint32_t visible_flags(const hw::Netdev& netdev, const hw::Address& address) {
  const Time now = netdev.host().world().clock.now();
  return address.flags | (address.valid_until ? 0 : IFA_F_PERMANENT) |
         (address.preferred_until.value_or(Time::max()) <= now ? IFA_F_DEPRECATED : 0);
}

std::string stored_label(const hw::Netdev& netdev, const std::string& label) {
  return (label + ':').starts_with(netdev.name() + ':') ? label.substr(netdev.name().size())
                                                        : label;
}

std::string ip_bytes(const hw::Gid& ip) { return to_bytes(ip).substr(hw::is_ipv4(ip) ? 12 : 0); }

hw::Gid ip_from_bytes(std::string_view bytes) {
  return from_bytes<hw::Gid>(bytes.size() == 4
                                 ? std::string(10, '\0').append("\xff\xff").append(bytes)
                                 : std::string(bytes));
}

std::uint32_t ipv4_mask(const hw::Address& address) {
  return static_cast<std::uint32_t>(~0ULL << (32 - address.prefix_length()));
}

std::string ipv4_broadcast(const hw::Address& address) {
  if (address.broadcast) return hw::is_ipv4(*address.broadcast) ? ip_bytes(*address.broadcast) : "";
  if (!hw::is_ipv4(address.ip) || address.prefix_length() > 30) return {};
  return to_bytes(from_bytes<std::uint32_t>(ip_bytes(address.ip)) | htobe32(~ipv4_mask(address)));
}

bool is_link_local(const hw::Gid& ip) { return ip[0] == 0xfe && (ip[1] & 0xc0) == 0x80; }

ComponentSubject subject_of(const hw::Netdev& netdev) {
  return {netdev.is_child() ? nullptr : netdev.adapter()->device(),
          "/sys/class/net/" + netdev.name(), netdev.host().spec().name};
}

rtnl_link_stats64 link_stats(hw::Netdev& netdev) {
  constexpr std::string_view kMembers[] = {
      "rx_packets",        "tx_packets",        "rx_bytes",         "tx_bytes",
      "rx_errors",         "tx_errors",         "rx_dropped",       "tx_dropped",
      "multicast",         "collisions",        "rx_length_errors", "rx_over_errors",
      "rx_crc_errors",     "rx_frame_errors",   "rx_fifo_errors",   "rx_missed_errors",
      "tx_aborted_errors", "tx_carrier_errors", "tx_fifo_errors",   "tx_heartbeat_errors",
      "tx_window_errors",  "rx_compressed",     "tx_compressed",    "rx_nohandler"};
  const hw::CounterGroupPtr group = netdev.statistics();
  const std::vector<std::uint64_t> values = group->sample();
  std::string bytes;
  for (const std::string_view member : kMembers)
    bytes += to_bytes(values[group->set().find(member).value()]);
  return from_bytes<rtnl_link_stats64>(bytes);
}

}  // namespace hcafs::fs
