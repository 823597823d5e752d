#include "fs/net/proc_net.h"

#include <fmt/format.h>

#include "fs/net/interface_facts.h"
#include "fs/vfs/builders.h"
#include "hw/os/descriptor.h"
#include "hw/os/process.h"
#include "hw/util/bytes.h"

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
      lines += fmt::format("{} {:02x} {:02x} {} {:02x} {:>8}\n", in_hex(to_bytes(address.ip)),
                           netdev.ifindex(), address.prefix_length(),
                           is_link_local(address.ip) ? "20" : "00",
                           visible_flags(netdev, address) & 0xff, netdev.name());
  }
  return lines;
}

// The name ends at a colon, or else is the last word.
std::string interface_of(const std::string& line) {
  const std::vector<std::string> words = split(line.substr(0, line.find(':')), ' ');
  return words.empty() ? "" : words.back();
}

// With `network`, only readers in that network namespace see the simulated interfaces.
NodePtr interface_list(hw::Host& host, std::optional<std::uint64_t> network, const char* name,
                       std::string (*lines_of)(hw::Netdev&)) {
  return report([&host, network, name, lines_of](const Call& call) -> TextResult {
    // FUSE gives the pid 0 for a reader outside our PID namespace.
    TextResult machine = read_file(fmt::format("/proc/{}/net/{}", call.pid(), name));
    const std::uint64_t readers = namespace_of(call.pid(), "net");
    if (network && readers != 0 && readers != *network) return machine;
    if (!machine) machine = read_file(fmt::format("/proc/self/net/{}", name));
    std::string text;
    for (const std::string& line : split(machine ? *machine : "", '\n')) {
      if (!host.inventory().has_used_netdev_name(interface_of(line))) text += line + '\n';
    }
    for (const hw::NetdevPtr& netdev : host.inventory().netdevs()) text += lines_of(*netdev);
    return text;
  });
}

DirectoryPtr interface_lists(hw::Host& host, std::optional<std::uint64_t> network) {
  return directory_of({{"dev", interface_list(host, network, "dev", dev_lines)},
                       {"if_inet6", interface_list(host, network, "if_inet6", if_inet6_lines)}});
}

}  // namespace

DirectoryPtr proc_net_directory(hw::Host& host) {
  return merged(
      {interface_lists(host, std::nullopt), unlisted([&host](std::string_view name) -> NodePtr {
         if (name.starts_with(kUsedNamePrefix))
           return host.inventory().has_used_netdev_name(name.substr(kUsedNamePrefix.size()))
                      ? constant("")
                      : nullptr;
         const auto network = parse_index(name, kNetworkPrefix);
         return network ? interface_lists(host, *network) : nullptr;
       })});
}

std::vector<std::string> real_links_of(pid_t thread) {
  const TextResult listing = read_file(fmt::format("/proc/{}/net/dev", thread));
  std::vector<std::string> names;
  for (const std::string& line : split(listing ? *listing : "", '\n')) {
    if (line.find(':') != std::string::npos) names.push_back(interface_of(line));
  }
  return names;
}

}  // namespace hcafs::fs
