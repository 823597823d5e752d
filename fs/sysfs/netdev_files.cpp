#include "fs/sysfs/netdev_files.h"

#include <net/if.h>

#include <cstdlib>

#include "fs/sysfs/bond_files.h"
#include "fs/sysfs/counter_files.h"
#include "fs/sysfs/formats.h"
#include "fs/sysfs/stated_files.h"
#include "hw/host/port.h"

namespace hcafs::fs {
namespace {

using hw::NetdevPtr;

// NET_ADDR_PERM, NET_ADDR_STOLEN for a bond that has its first leg's address, or NET_ADDR_SET.
TextResult show_address_origin(const NetdevPtr& net) {
  if (net->address() != net->permanent_address()) return "3\n";
  return net->is_bond() ? "2\n" : "0\n";
}

bool is_ipoib_parent(const NetdevPtr& net) { return net->kind() == hw::Netdev::Kind::kIpoib; }
// A child that netlink made has none of IPoIB's files.
bool has_ipoib_files(const NetdevPtr& net) {
  return is_ipoib_parent(net) || net->is_legacy_child();
}

// Files that net-sysfs.c guards with netif_running.
template <typename Value>
TextResult while_running(const NetdevPtr& net, const Value& value) {
  if (!net->is_up()) return invalid("the interface is down");
  return line("{}", value);
}

TextResult address_line(std::string_view bytes) { return line("{}", format_link_address(bytes)); }

TextResult show_speed(const NetdevPtr& net) {
  const auto speed = net->speed();
  return while_running(net, speed ? std::int64_t{*speed} : -1);
}

TextResult show_port_name(const NetdevPtr& net) {
  const auto name = net->phys_port_name();
  return name ? line("{}", *name) : failure(EOPNOTSUPP, "no physical port");
}

Status store_flags(const NetdevPtr& net, std::string_view text) {
  const auto flags = static_cast<std::uint32_t>(TRY(parse_kernel_unsigned(text)));
  net->set_flags(flags);
  return {};
}

Status store_mtu(const NetdevPtr& net, std::string_view text) {
  const std::uint64_t mtu = TRY(parse_kernel_unsigned(text));
  return net->set_mtu_or_log(mtu);
}

Status unsupported(const NetdevPtr& /*net*/, std::string_view /*text*/) {
  return failure(EOPNOTSUPP, "not supported");
}

template <typename T>
Status change_setting(const NetdevPtr& net, T hw::Netdev::Settings::*member, T value) {
  hw::Netdev::Settings settings = net->settings();
  settings.*member = std::move(value);
  net->set_settings(settings);
  return {};
}

template <auto kMember>
TextResult show_setting(const NetdevPtr& net) {
  return line("{}", net->settings().*kMember);
}

template <auto kMember>
Status store_setting(const NetdevPtr& net, std::string_view text) {
  return change_setting(net, kMember, static_cast<std::uint32_t>(TRY(parse_kernel_unsigned(text))));
}

TextResult show_alias(const NetdevPtr& net) {
  const std::string alias = net->settings().alias;
  return alias.empty() ? TextResult("") : line("{}", alias);
}

Status store_alias(const NetdevPtr& net, std::string_view text) {
  const std::string alias(written_word(text));
  if (alias.size() > hw::Netdev::Settings::kLongestAlias) return invalid("too long");
  return change_setting(net, &hw::Netdev::Settings::alias, alias);
}

Status store_mode(const NetdevPtr& net, std::string_view text) {
  if (text != "datagram\n" && text != "connected\n") return invalid("datagram or connected");
  return net->set_connected_mode(text == "connected\n");
}

// As sscanf with %i.
Result<std::uint16_t> written_pkey(std::string_view text) {
  const std::string digits(text);
  char* end = nullptr;
  const long pkey = std::strtol(digits.c_str(), &end, 0);
  if (end == digits.c_str() || pkey < 0 || pkey > 0xffff) return invalid("not a P_Key");
  return static_cast<std::uint16_t>(pkey);
}

Status create_child(const NetdevPtr& net, std::string_view text) {
  const std::uint16_t pkey = TRY(written_pkey(text));
  TRY(net->children().add(pkey, std::nullopt));
  return {};
}

Status delete_child(const NetdevPtr& net, std::string_view text) {
  const std::uint16_t pkey = TRY(written_pkey(text));
  return net->children().remove(pkey);
}

TextResult show_iflink(const NetdevPtr& net) {
  const hw::NetdevPtr parent = net->lower();
  return line("{}", parent ? parent->ifindex() : net->ifindex());
}

TextResult show_parent_netdev(const NetdevPtr& net) {
  const hw::NetdevPtr parent = net->lower();
  return parent ? line("{}", parent->name()) : failure(ENODEV, "the parent is gone");
}

constexpr Row<NetdevPtr> kReceiveQueueRows[] = {
    {.name = "rps_cpus", .text = "0\n"},
    {.name = "rps_flow_cnt", .mode = 0644, .text = "0\n", .accept = accept_number},
};

constexpr Row<NetdevPtr> kTransmitQueueRows[] = {
    {.name = "tx_maxrate", .mode = 0644, .text = "0\n", .accept = accept_number},
    {.name = "tx_timeout", .text = "0\n"},
};

DirectoryPtr queue_directories(const NetdevPtr& net) {
  return directory_of(
      {{"rx-0", table(kReceiveQueueRows, net)}, {"tx-0", table(kTransmitQueueRows, net)}});
}

constexpr Row<NetdevPtr> kNetdevRows[] = {
    {.name = "type", .show = [](const NetdevPtr& net) { return line("{}", net->type()); }},
    {.name = "addr_len",
     .show = [](const NetdevPtr& net) { return line("{}", net->address().size()); }},
    {.name = "addr_assign_type", .show = show_address_origin},
    {.name = "name_assign_type", .text = "4\n"},
    {.name = "address", .show = [](const NetdevPtr& net) { return address_line(net->address()); }},
    {.name = "broadcast",
     .show = [](const NetdevPtr& net) { return address_line(net->broadcast()); }},
    {.name = "dev_port", .show = [](const NetdevPtr& net) { return line("{}", net->dev_port()); }},
    {.name = "dev_id",
     .show =
         [](const NetdevPtr& net) {
           return line("0x{:x}", net->is_ipoib() ? net->dev_port() : 0);
         }},
    {.name = "ifindex", .show = [](const NetdevPtr& net) { return line("{}", net->ifindex()); }},
    {.name = "iflink", .show = show_iflink},
    {.name = "mtu",
     .mode = 0644,
     .show = [](const NetdevPtr& net) { return line("{}", net->mtu()); },
     .store = store_mtu},
    {.name = "flags",
     .mode = 0644,
     .show = [](const NetdevPtr& net) { return line("0x{:x}", net->flags()); },
     .store = store_flags},
    {.name = "operstate",
     .show = [](const NetdevPtr& net) { return line("{}", net->has_carrier() ? "up" : "down"); }},
    {.name = "carrier",
     .mode = 0644,
     .show = [](const NetdevPtr& net) { return while_running(net, net->has_carrier() ? 1 : 0); },
     .store = unsupported},
    {.name = "carrier_changes",
     .show =
         [](const NetdevPtr& net) {
           return line("{}", net->carrier().ups + net->carrier().downs);
         }},
    {.name = "carrier_up_count",
     .show = [](const NetdevPtr& net) { return line("{}", net->carrier().ups); }},
    {.name = "carrier_down_count",
     .show = [](const NetdevPtr& net) { return line("{}", net->carrier().downs); }},
    {.name = "speed", .show = show_speed},
    {.name = "duplex",
     .show =
         [](const NetdevPtr& net) {
           return while_running(net, net->has_carrier() ? "full" : "unknown");
         }},
    {.name = "dormant", .show = [](const NetdevPtr& net) { return while_running(net, 0); }},
    {.name = "testing", .show = [](const NetdevPtr& net) { return while_running(net, 0); }},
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
         [](const NetdevPtr& net) {
           return line("{}", net->is_connected_mode() ? "connected" : "datagram");
         },
     .store = store_mode,
     .present = has_ipoib_files},
    {.name = "pkey",
     .show = [](const NetdevPtr& net) { return line("0x{:04x}", net->pkey()); },
     .present = has_ipoib_files},
    {.name = "umcast",
     .mode = 0644,
     .text = "0\n",
     .accept = accept_flag,
     .present = has_ipoib_files},
    {.name = "parent",
     .show = show_parent_netdev,
     .present = [](const NetdevPtr& net) { return net->is_legacy_child(); }},
    {.name = "create_child", .mode = 0200, .store = create_child, .present = is_ipoib_parent},
    {.name = "delete_child", .mode = 0200, .store = delete_child, .present = is_ipoib_parent},
    {.name = "queues", .directory = queue_directories},
    {.name = "statistics",
     .directory = [](const NetdevPtr& net) { return counter_directory(net->statistics()); }},
};

}  // namespace

Kobject kobject_of(const hw::Netdev& netdev) {
  return class_device(netdev.host(), holder_of(netdev), "net", netdev.name(), [&netdev] {
    return line("{}INTERFACE={}\nIFINDEX={}", netdev.is_bond() ? "DEVTYPE=bond\n" : "",
                netdev.name(), netdev.ifindex());
  });
}

DirectoryPtr netdev_directory(const hw::NetdevPtr& netdev) {
  DirectoryPtr directory = merged({table(kNetdevRows, netdev), kobject_files(kobject_of(*netdev))});
  // A bond's links come and go with its legs.
  directory = netdev->adapter()->spec().bond ? merged({directory, bonding_files(netdev)})
                                             : fixed(directory);
  directory = with_stated_files(directory, netdev->spec().netdev_files, netdev);
  directory->renamable = true;
  return directory;
}

}  // namespace hcafs::fs
