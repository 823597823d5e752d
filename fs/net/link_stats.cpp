#include "fs/net/link_stats.h"

#include "hw/base/bytes.h"

namespace hcafs::fs {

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
