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

constexpr int kAddressWasSet = 3;  // NET_ADDR_SET

bool is_ipoib(const Interface& net) { return net->is_ipoib(); }
// Files that net-sysfs.c guards with netif_running.
template <typename Value>
TextResult while_running(const Interface& net, const Value& value) {
  if (!net->is_up()) return invalid("the interface is down");
  return line("{}", value);
}

// As sysfs_format_mac.
TextResult address_line(std::string_view bytes) {
  std::vector<std::string> pairs;
  for (const char& byte : bytes) pairs.push_back(in_hex({&byte, 1}));
  return line("{}", join(pairs, ":"));
}

TextResult show_speed(const Interface& net) {
  const auto speed = net->speed();
  return while_running(net, speed ? std::int64_t{*speed} : -1);
}

TextResult show_port_name(const Interface& net) {
  const auto name = net->phys_port_name();
  return name ? line("{}", *name) : failure(EOPNOTSUPP, "no physical port");
}

Status store_flags(const Interface& net, std::string_view text) {
  const auto flags = static_cast<std::uint32_t>(TRY(parse_kernel_unsigned(text)));
  return net.host->change([&] {
    net.netdev->set_flags(flags);
    return Status();
  });
}

Status store_mtu(const Interface& net, std::string_view text) {
  const std::uint64_t mtu = TRY(parse_kernel_unsigned(text));
  return net.host->change([&] { return net.netdev->set_mtu(mtu); });
}

Status unsupported(const Interface& /*net*/, std::string_view /*text*/) {
  return failure(EOPNOTSUPP, "not supported");
}

template <typename T>
Status change_setting(const Interface& net, T hw::Netdev::Settings::*member, T value) {
  return net.host->change([&] {
    hw::Netdev::Settings settings = net->settings();
    settings.*member = std::move(value);
    net.netdev->set_settings(settings);
    return Status();
  });
}

template <auto kMember>
TextResult show_setting(const Interface& net) {
  return line("{}", net->settings().*kMember);
}

template <auto kMember>
Status store_setting(const Interface& net, std::string_view text) {
  return change_setting(net, kMember, static_cast<std::uint32_t>(TRY(parse_kernel_unsigned(text))));
}

TextResult show_alias(const Interface& net) {
  const std::string alias = net->settings().alias;
  return alias.empty() ? TextResult("") : line("{}", alias);
}

Status store_alias(const Interface& net, std::string_view text) {
  const std::string alias(written_word(text));
  if (alias.size() > hw::Netdev::Settings::kLongestAlias) return invalid("too long");
  return change_setting(net, &hw::Netdev::Settings::alias, alias);
}

Status store_mode(const Interface& net, std::string_view text) {
  if (text != "datagram\n" && text != "connected\n") return invalid("datagram or connected");
  return net.host->change([&] { return net.netdev->set_connected_mode(text == "connected\n"); });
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
    {.name = "type", .show = [](const Interface& net) { return line("{}", net->type()); }},
    {.name = "addr_len",
     .show = [](const Interface& net) { return line("{}", net->address().size()); }},
    {.name = "addr_assign_type",
     .show =
         [](const Interface& net) {
           return line("{}", net->address() == net->permanent_address() ? 0 : kAddressWasSet);
         }},
    {.name = "name_assign_type", .text = "4\n"},
    {.name = "address", .show = [](const Interface& net) { return address_line(net->address()); }},
    {.name = "broadcast",
     .show = [](const Interface& net) { return address_line(net->broadcast()); }},
    {.name = "dev_port", .show = [](const Interface& net) { return line("{}", net->dev_port()); }},
    {.name = "dev_id",
     .show =
         [](const Interface& net) {
           return line("0x{:x}", net->is_ipoib() ? net->dev_port() : 0);
         }},
    {.name = "ifindex", .show = [](const Interface& net) { return line("{}", net->ifindex()); }},
    {.name = "iflink", .show = [](const Interface& net) { return line("{}", net->ifindex()); }},
    {.name = "mtu",
     .mode = 0644,
     .show = [](const Interface& net) { return line("{}", net->mtu()); },
     .store = store_mtu},
    {.name = "flags",
     .mode = 0644,
     .show = [](const Interface& net) { return line("0x{:x}", net->flags()); },
     .store = store_flags},
    {.name = "operstate",
     .show = [](const Interface& net) { return line("{}", net->has_carrier() ? "up" : "down"); }},
    {.name = "carrier",
     .mode = 0644,
     .show = [](const Interface& net) { return while_running(net, net->has_carrier() ? 1 : 0); },
     .store = unsupported},
    {.name = "carrier_changes",
     .show =
         [](const Interface& net) {
           return line("{}", net->carrier().ups + net->carrier().downs);
         }},
    {.name = "carrier_up_count",
     .show = [](const Interface& net) { return line("{}", net->carrier().ups); }},
    {.name = "carrier_down_count",
     .show = [](const Interface& net) { return line("{}", net->carrier().downs); }},
    {.name = "speed", .show = show_speed},
    {.name = "duplex",
     .show =
         [](const Interface& net) {
           return while_running(net, net->has_carrier() ? "full" : "unknown");
         }},
    {.name = "dormant", .show = [](const Interface& net) { return while_running(net, 0); }},
    {.name = "testing", .show = [](const Interface& net) { return while_running(net, 0); }},
    {.name = "link_mode", .text = "0\n"},
    {.name = "ifalias", .mode = 0644, .show = show_alias, .store = store_alias},
    {.name = "tx_queue_len",
     .mode = 0644,
     .show = show_setting<&hw::Netdev::Settings::tx_queue_len>,
     .store = store_setting<&hw::Netdev::Settings::tx_queue_len>},
    {.name = "gro_flush_timeout", .mode = 0644, .text = "0\n", .accept = accept_number},
    {.name = "napi_defer_hard_irqs", .mode = 0644, .text = "0\n", .accept = accept_number},
    {.name = "netdev_group",
     .mode = 0644,
     .show = show_setting<&hw::Netdev::Settings::group>,
     .store = store_setting<&hw::Netdev::Settings::group>},
    {.name = "threaded", .mode = 0644, .text = "0\n", .accept = accept_flag},
    {.name = "proto_down", .mode = 0644, .text = "0\n", .store = unsupported},
    {.name = "phys_port_id", .error = EOPNOTSUPP},
    {.name = "phys_switch_id", .error = EOPNOTSUPP},
    {.name = "phys_port_name", .show = show_port_name},
    {.name = "mode",
     .mode = 0644,
     .show =
         [](const Interface& net) {
           return line("{}", net->is_connected_mode() ? "connected" : "datagram");
         },
     .store = store_mode,
     .present = is_ipoib},
    {.name = "pkey",
     .show = [](const Interface& net) { return line("0x{:04x}", net->pkey()); },
     .present = is_ipoib},
    {.name = "umcast", .mode = 0644, .text = "0\n", .accept = accept_flag, .present = is_ipoib},
    {.name = "create_child", .mode = 0200, .store = unsupported, .present = is_ipoib},
    {.name = "delete_child", .mode = 0200, .store = unsupported, .present = is_ipoib},
    {.name = "queues", .directory = [](const Interface& net) { return table(kQueueRows, net); }},
    {.name = "statistics",
     .directory = [](const Interface& net) { return counter_directory(net.netdev->statistics()); }},
};

}  // namespace

Kobject kobject_of(const hw::Netdev& netdev) {
  return class_device(*netdev.function(), "net", netdev.name(), [&netdev] {
    return line("INTERFACE={}\nIFINDEX={}", netdev.name(), netdev.ifindex());
  });
}

DirectoryPtr netdev_directory(hw::Host& host, const hw::NetdevPtr& netdev) {
  DirectoryPtr directory =
      fixed(merged({table(kNetdevRows, {&host, netdev}), kobject_files(kobject_of(*netdev))}));
  directory->renamable = true;
  return directory;
}

}  // namespace hcafs::fs
