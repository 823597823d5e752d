#include "fs/sysfs/netdev_files.h"

#include <net/if.h>

#include "fs/sysfs/counter_files.h"
#include "fs/sysfs/formats.h"
#include "fs/sysfs/kobject.h"
#include "hw/host/port_control.h"

namespace hcafs::fs {
namespace {

struct Interface {
  hw::Host* host;
  hw::NetdevPtr netdev;

  const hw::Netdev* operator->() const { return netdev.get(); }
};

bool is_ipoib(const Interface& net) { return net->is_ipoib(); }
std::uint32_t port_index(const Interface& net) {
  return net->port() - net->function()->spec().first_port();
}

// The kernel asks the driver nothing about an interface that is not running.
template <typename Value>
TextResult while_running(const Interface& net, const Value& value) {
  if (!net->is_administratively_up()) return invalid("the interface is down");
  return line("{}", value);
}

TextResult show_address(const Interface& net) {
  const hw::PortIdentity& identity = net->function()->port_identity(net->port());
  if (!net->is_ipoib()) return line("{}", to_string(identity.mac));
  // A flag byte and a queue pair number come before the GID.
  std::string address = fmt::format("00:00:10:{:02x}", (0x49 + port_index(net)) & 0xff);
  for (const std::uint8_t byte : hw::make_gid(net->spec().subnet_prefix, identity.guid))
    address += fmt::format(":{:02x}", byte);
  return line("{}", address);
}

TextResult show_broadcast(const Interface& net) {
  return line("{}", net->is_ipoib() ? "00:ff:ff:ff:ff:12:40:1b:ff:ff:00:00:00:00:00:00:ff:ff:ff:ff"
                                    : "ff:ff:ff:ff:ff:ff");
}

// A driver turns the carrier off once, before it first comes on.
std::uint64_t carrier_downs(const Interface& net) {
  return 1 + static_cast<std::uint64_t>(net->meters().values[hw::meter("link_downs")]);
}

std::uint64_t carrier_ups(const Interface& net) {
  return carrier_downs(net) - (net->has_carrier() ? 0 : 1);
}

TextResult show_speed(const Interface& net) {
  const hw::PortStatus status = net->status();
  const auto megabits = static_cast<std::int64_t>(status.rate.bits_per_second() / 1'000'000);
  return while_running(net, status.link == hw::LinkState::kUp ? megabits : -1);
}

TextResult show_port_name(const Interface& net) {
  const auto& location = net->function()->pci();
  if (net->is_ipoib() || !location || location->physical)
    return failure(EOPNOTSUPP, "no physical port");
  return line("p{}", (location->address.devfn & 7U) + port_index(net));
}

Status store_flags(const Interface& net, std::string_view text) {
  const bool up = (TRY(parse_kernel_unsigned(text)) & IFF_UP) != 0;
  return net.host->change([&]() -> Status {
    if (up == net->is_administratively_up()) return {};
    if (net->is_ipoib()) return failure(EOPNOTSUPP, "an IPoIB interface is always running");
    hw::PortControl(net->function(), net->port())
        .set_link(up ? hw::LinkState::kUp : hw::LinkState::kDisabled);
    return {};
  });
}

Status store_mtu(const Interface& net, std::string_view text) {
  const std::uint64_t mtu = TRY(parse_kernel_unsigned(text));
  return net.host->change([&] { return net.netdev->set_mtu(mtu); });
}

Status unsupported(const Interface& /*net*/, std::string_view /*text*/) {
  return failure(EOPNOTSUPP, "not supported");
}

TextResult accept_alias(const Interface& /*net*/, std::string_view text) {
  const std::string_view alias = written_word(text);
  if (alias.size() > 255) return invalid("too long");
  return alias.empty() ? TextResult("") : line("{}", alias);
}

TextResult accept_mode(const Interface& /*net*/, std::string_view text) {
  if (text != "datagram\n" && text != "connected\n") return invalid("datagram or connected");
  return std::string(text);
}

constexpr Row<Interface> kReceiveQueueRows[] = {
    {.name = "rps_cpus", .text = "0\n"},
    {.name = "rps_flow_cnt", .mode = 0644, .text = "0\n", .accept = accept_number},
};

constexpr Row<Interface> kTransmitQueueRows[] = {
    {.name = "tx_maxrate", .mode = 0644, .text = "0\n", .accept = accept_number},
    {.name = "tx_timeout", .text = "0\n"},
};

constexpr Row<Interface> kQueueRows[] = {
    {.name = "rx-0",
     .directory = [](const Interface& net) { return table(kReceiveQueueRows, net); }},
    {.name = "tx-0",
     .directory = [](const Interface& net) { return table(kTransmitQueueRows, net); }},
};

constexpr Row<Interface> kNetdevRows[] = {
    {.name = "type",
     .show = [](const Interface& net) { return line("{}", net->is_ipoib() ? 32 : 1); }},
    {.name = "addr_len",
     .show = [](const Interface& net) { return line("{}", net->is_ipoib() ? 20 : 6); }},
    {.name = "addr_assign_type", .text = "0\n"},
    {.name = "name_assign_type", .text = "4\n"},
    {.name = "address", .show = show_address},
    {.name = "broadcast", .show = show_broadcast},
    {.name = "dev_port", .show = [](const Interface& net) { return line("{}", port_index(net)); }},
    {.name = "dev_id",
     .show =
         [](const Interface& net) {
           return line("0x{:x}", net->is_ipoib() ? port_index(net) : 0);
         }},
    {.name = "ifindex", .show = [](const Interface& net) { return line("{}", net->ifindex()); }},
    {.name = "iflink", .show = [](const Interface& net) { return line("{}", net->ifindex()); }},
    {.name = "mtu",
     .mode = 0644,
     .show = [](const Interface& net) { return line("{}", net->status().mtu); },
     .store = store_mtu},
    {.name = "flags",
     .mode = 0644,
     .show =
         [](const Interface& net) {
           return line("0x{:x}", IFF_BROADCAST | IFF_MULTICAST |
                                     (net->is_administratively_up() ? IFF_UP : 0));
         },
     .store = store_flags},
    {.name = "operstate",
     .show = [](const Interface& net) { return line("{}", net->has_carrier() ? "up" : "down"); }},
    {.name = "carrier",
     .mode = 0644,
     .show = [](const Interface& net) { return while_running(net, net->has_carrier() ? 1 : 0); },
     .store = unsupported},
    {.name = "carrier_changes",
     .show =
         [](const Interface& net) { return line("{}", carrier_ups(net) + carrier_downs(net)); }},
    {.name = "carrier_up_count",
     .show = [](const Interface& net) { return line("{}", carrier_ups(net)); }},
    {.name = "carrier_down_count",
     .show = [](const Interface& net) { return line("{}", carrier_downs(net)); }},
    {.name = "speed", .show = show_speed},
    {.name = "duplex",
     .show =
         [](const Interface& net) {
           return while_running(net, net->has_carrier() ? "full" : "unknown");
         }},
    {.name = "dormant", .show = [](const Interface& net) { return while_running(net, 0); }},
    {.name = "testing", .show = [](const Interface& net) { return while_running(net, 0); }},
    {.name = "link_mode", .text = "0\n"},
    {.name = "ifalias", .mode = 0644, .accept = accept_alias},
    {.name = "tx_queue_len",
     .mode = 0644,
     .show = [](const Interface& net) { return line("{}", net->is_ipoib() ? 256 : 1000); },
     .accept = accept_number},
    {.name = "gro_flush_timeout", .mode = 0644, .text = "0\n", .accept = accept_number},
    {.name = "napi_defer_hard_irqs", .mode = 0644, .text = "0\n", .accept = accept_number},
    {.name = "netdev_group", .mode = 0644, .text = "0\n", .accept = accept_number},
    {.name = "threaded", .mode = 0644, .text = "0\n", .accept = accept_flag},
    {.name = "proto_down", .mode = 0644, .text = "0\n", .store = unsupported},
    {.name = "phys_port_id", .error = EOPNOTSUPP},
    {.name = "phys_switch_id", .error = EOPNOTSUPP},
    {.name = "phys_port_name", .show = show_port_name},
    {.name = "mode",
     .mode = 0644,
     .text = "datagram\n",
     .accept = accept_mode,
     .present = is_ipoib},
    {.name = "pkey",
     .show =
         [](const Interface& net) {
           return line("0x{:04x}",
                       0x8000 | (net->spec().pkeys.empty() ? 0xffff : net->spec().pkeys.front()));
         },
     .present = is_ipoib},
    {.name = "umcast", .mode = 0644, .text = "0\n", .accept = accept_flag, .present = is_ipoib},
    {.name = "create_child", .mode = 0200, .store = unsupported, .present = is_ipoib},
    {.name = "delete_child", .mode = 0200, .store = unsupported, .present = is_ipoib},
    {.name = "queues", .directory = [](const Interface& net) { return table(kQueueRows, net); }},
    {.name = "statistics",
     .directory = [](const Interface& net) { return counter_directory(net.netdev->statistics()); }},
};

}  // namespace

DirectoryPtr netdev_directory(hw::Host& host, const hw::NetdevPtr& netdev) {
  const auto uevent = [netdev] {
    return line("INTERFACE={}\nIFINDEX={}", netdev->name(), netdev->ifindex());
  };
  return fixed(merged({table(kNetdevRows, {&host, netdev}),
                       class_device_files(*netdev->function(), "net", netdev->name(), uevent)}));
}

}  // namespace hcafs::fs
