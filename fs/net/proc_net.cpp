#include "fs/net/proc_net.h"

#include <fmt/format.h>

#include "fs/net/interface_facts.h"
#include "fs/net/link_stats.h"
#include "fs/vfs/builders.h"
#include "hw/base/bytes.h"
#include "hw/base/descriptor.h"

namespace hcafs::fs {
namespace {

// As dev_seq_printf_stats.
std::string dev_lines(hw::Netdev& netdev) {
  const rtnl_link_stats64 stats = link_stats(netdev);
  return fmt::format(
      "{:>6}: {:7} {:7} {:4} {:4} {:4} {:5} {:10} {:9} {:8} {:7} {:4} {:4} {:4} {:5} {:7} {:10}\n",
      netdev.name(), stats.rx_bytes, stats.rx_packets, stats.rx_errors,
      stats.rx_dropped + stats.rx_missed_errors, stats.rx_fifo_errors,
      stats.rx_length_errors + stats.rx_over_errors + stats.rx_crc_errors + stats.rx_frame_errors,
      stats.rx_compressed, stats.multicast, stats.tx_bytes, stats.tx_packets, stats.tx_errors,
      stats.tx_dropped, stats.tx_fifo_errors, stats.collisions,
      stats.tx_carrier_errors + stats.tx_aborted_errors + stats.tx_window_errors +
          stats.tx_heartbeat_errors,
      stats.tx_compressed);
}

// As if6_seq_show: the address, the index, the prefix, the scope and the flags.
std::string if_inet6_lines(hw::Netdev& netdev) {
  std::string lines;
  for (const hw::Address& address : netdev.ip_addresses()) {
    if (!hw::is_ipv4(address.ip))
      lines += fmt::format("{} {:02x} {:02x} {} 80 {:>8}\n", in_hex(to_bytes(address.ip)),
                           netdev.ifindex(), address.prefix_length(),
                           is_link_local(address.ip) ? "20" : "00", netdev.name());
  }
  return lines;
}

NodePtr interface_list(hw::Host& host, const char* name, std::string (*lines_of)(hw::Netdev&)) {
  return report([&host, name, lines_of](const Call& call) -> TextResult {
    // FUSE gives the pid 0 for a reader outside our PID namespace.
    TextResult machine = read_file(fmt::format("/proc/{}/net/{}", call.pid(), name));
    if (!machine) machine = read_file(fmt::format("/proc/self/net/{}", name));
    std::string text;
    for (const std::string& line : split(machine ? *machine : "", '\n')) {
      // The name ends at a colon, or else is the last word.
      const std::vector<std::string> words = split(line.substr(0, line.find(':')), ' ');
      if (words.empty() || !host.inventory().netdev(words.back())) text += line + '\n';
    }
    for (const hw::NetdevPtr& netdev : host.inventory().netdevs()) text += lines_of(*netdev);
    return text;
  });
}

}  // namespace

DirectoryPtr proc_net_directory(hw::Host& host) {
  return directory_of({{"dev", interface_list(host, "dev", dev_lines)},
                       {"if_inet6", interface_list(host, "if_inet6", if_inet6_lines)}});
}

}  // namespace hcafs::fs
