#include "hw/topology/read_port.h"

#include "hw/host/gid_table.h"
#include "hw/host/netdev.h"
#include "hw/topology/quantities.h"
#include "hw/topology/read_contents.h"

namespace hcafs::hw {
namespace {

Status read_netdev(std::string& name, const Yaml& value, bool pattern) {
  name = value.is_off() ? "" : TRY(value.string());
  return value.is_off() ? Status() : check_netdev_name(name, pattern).at(value.origin());
}

Status read_ip(Address& address, const Yaml& value) {
  const Address parsed = TRY(value.parsed(parse_address));
  address.ip = parsed.ip;
  address.prefix = parsed.prefix;
  return {};
}

constexpr Key<Address> kAddressKeys[] = {
    {"ip", read_ip},
    {"slot",
     [](Address& address, const Yaml& value) {
       return value.read_number(address.slot.emplace(), 0, kMaxTable - 1);
     }},
    {"netdev",
     [](Address& address, const Yaml& value) { return read_netdev(address.netdev, value, false); }},
};

Status read_addresses(PortSpec& port, const Yaml& list) {
  port.addresses.clear();
  for (const YamlPtr& item : list.one_or_many()) {
    Address& address = port.addresses.emplace_back();
    TRY(item->kind == Yaml::Kind::kMap ? read_keys(address, *item, kAddressKeys)
                                       : read_ip(address, *item));
    if (address.ip == Gid()) return item->located(invalid("an address needs an ip"));
    if (port.addresses.size() > kMaxTable)
      return item->located(invalid("more than the limit of {} addresses", kMaxTable));
  }
  return {};
}

Status read_roce_versions(PortSpec& port, const Yaml& list) {
  port.roce_versions.clear();
  for (const YamlPtr& item : list.one_or_many())
    port.roce_versions.push_back(TRY(item->number(1, 2)) == 1 ? GidType::kV1 : GidType::kV2);
  const std::size_t count = port.roce_versions.size();
  if (count == 1 || (count == 2 && port.roce_versions[0] != port.roce_versions[1])) return {};
  return list.located(invalid("roce_versions is [1], [2] or [1, 2]"));
}

Status read_pkeys(PortSpec& port, const Yaml& list) {
  port.pkeys.clear();
  for (const YamlPtr& item : list.one_or_many()) TRY(item->read_number(port.pkeys.emplace_back()));
  return {};
}

Status read_rate(Rate& rate, const Yaml& value) {
  rate = TRY(value.parsed(parse_link_rate)).applied_to(rate);
  return {};
}

Status read_mac(PortSpec& port, const Yaml& value) {
  return assign(port.mac, value.parsed(require_mac));
}

Status read_statistics(PortSpec& port, const Yaml& map) {
  TRY(map.expect(Yaml::Kind::kMap));
  for (const auto& [key, value] : map.members) {
    const CounterSpec* counter = TRY(key->parsed([](std::string_view name) {
      return row_named(netdev_statistics()->counters(), "statistic", name);
    }));
    TRY(value->read_number(port.statistics[counter->name]));
  }
  return {};
}

Status read_active_mtu(PortSpec& port, const Yaml& value) {
  static constexpr Word<std::uint8_t> kSizes[] = {
      {"256", 1}, {"512", 2}, {"1024", 3}, {"2048", 4}, {"4096", 5}};
  return assign(port.active_mtu, value.word(kSizes, "MTU"));
}

constexpr Key<PortSpec> kPortKeys[] = {
    {"link_layer", nullptr},
    {"count", nullptr},
    {"rate", [](PortSpec& port, const Yaml& value) { return read_rate(port.rate, value); }},
    {"link",
     [](PortSpec& port, const Yaml& value) {
       return assign(port.link, value.word(kLinkStates, "link state"));
     }},
    {"down_state",
     [](PortSpec& port, const Yaml& value) {
       return assign(port.down_state, value.word(kPortStates, "state"));
     }},
    {"down_phys_state",
     [](PortSpec& port, const Yaml& value) {
       return assign(port.down_phys_state, value.word(kPhysStates, "physical state"));
     }},
    {"down_rate",
     [](PortSpec& port, const Yaml& value) {
       port.down_rate.reset();
       return value.is_off() ? Status() : read_rate(port.down_rate.emplace(), value);
     }},
    {"lid",
     [](PortSpec& port, const Yaml& value) { return value.read_number(port.lid.emplace()); }},
    {"unassigned_lid",
     [](PortSpec& port, const Yaml& value) { return value.read_number(port.unassigned_lid); }},
    {"sm_lid", [](PortSpec& port, const Yaml& value) { return value.read_number(port.sm_lid); }},
    {"lid_mask_count",
     [](PortSpec& port, const Yaml& value) {
       return value.read_number(port.lid_mask_count, 0, kMaxLidMaskCount);
     }},
    {"sm_sl",
     [](PortSpec& port, const Yaml& value) { return value.read_number(port.sm_sl, 0, kMaxSmSl); }},
    {"cap_mask",
     [](PortSpec& port, const Yaml& value) { return value.read_number(port.cap_mask); }},
    {"pma_cap_mask",
     [](PortSpec& port, const Yaml& value) { return value.read_number(port.pma_cap_mask); }},
    {"guid", [](PortSpec& port,
                const Yaml& value) { return assign(port.guid, value.parsed(require_guid)); }},
    {"mac", read_mac},
    {"subnet_prefix",
     [](PortSpec& port, const Yaml& value) -> Status {
       port.subnet_prefix = TRY(value.parsed(require_guid)).value;
       return {};
     }},
    {"gid_table",
     [](PortSpec& port, const Yaml& value) {
       return value.read_number(port.gid_table, 0, kMaxTable);
     }},
    {"roce_versions", read_roce_versions},
    {"default_gid",
     [](PortSpec& port, const Yaml& value) { return assign(port.default_gid, value.boolean()); }},
    {"addresses", read_addresses},
    {"pkey_table",
     [](PortSpec& port, const Yaml& value) {
       return value.read_number(port.pkey_table, 0, kMaxTable);
     }},
    {"pkeys", read_pkeys},
    {"netdev",
     [](PortSpec& port, const Yaml& value) { return read_netdev(port.netdev, value, true); }},
    {"named_after_pf",
     [](PortSpec& port, const Yaml& value) {
       return assign(port.named_after_pf, value.boolean());
     }},
    {"mtu", [](PortSpec& port,
               const Yaml& value) { return value.read_number(port.mtu, kLeastMtu, kMaxMtu); }},
    {"max_mtu",
     [](PortSpec& port, const Yaml& value) {
       return value.read_number(port.max_mtu, kLeastMtu, kMaxMtu);
     }},
    {"max_datagram_mtu",
     [](PortSpec& port, const Yaml& value) {
       return value.read_number(port.max_datagram_mtu, kLeastDatagramMtu, kMaxMtu);
     }},
    {"connected_mode",
     [](PortSpec& port, const Yaml& value) {
       return assign(port.connected_mode, value.boolean());
     }},
    {"statistics", read_statistics},
    {"ethtool_counters",
     [](PortSpec& port, const Yaml& value) {
       return read_lazy_counters(port.ethtool_counters, value);
     }},
    {"module",
     [](PortSpec& port, const Yaml& value) {
       return assign(port.module, value.word(kModuleStates, "module state"));
     }},
    {"netdev_up",
     [](PortSpec& port, const Yaml& value) { return assign(port.netdev_up, value.boolean()); }},
    {"carrier_losses",
     [](PortSpec& port, const Yaml& value) { return value.read_number(port.carrier_losses); }},
    {"active_mtu", read_active_mtu},
    {"issm", [](PortSpec& port, const Yaml& value) { return assign(port.issm, value.boolean()); }},
    {"netdev_files",
     [](PortSpec& port, const Yaml& value) { return read_files(port.netdev_files, value); }},
    {"counters", [](PortSpec& port,
                    const Yaml& value) { return read_counters(port.counters, "counters", value); }},
    {"hw_counters",
     [](PortSpec& port, const Yaml& value) {
       return read_counters(port.counters, "hw_counters", value);
     }},
    {"counter_directories",
     [](PortSpec& port, const Yaml& value) {
       return read_counter_directories(port.counters, value);
     }},
    {"files", [](PortSpec& port, const Yaml& value) { return read_files(port.files, value); }},
};

}  // namespace

Status read_port(PortSpec& port, const Yaml& map) { return read_keys(port, map, kPortKeys); }

Status check_port(const PortSpecPtr& port) {
  if (port->link_layer != LinkLayer::kInfiniBand &&
      (port->link == LinkState::kInit || port->link == LinkState::kArmed)) {
    return invalid("only an InfiniBand port has the state {}", word_for(kLinkStates, port->link));
  }
  if (port->pkey_table > 0 && port->pkeys.size() > port->pkey_table)
    return invalid("{} pkeys do not fit a pkey_table of {}", port->pkeys.size(), port->pkey_table);
  if (port->mtu > port->max_mtu)
    return invalid("the mtu {} is above the max_mtu {}", port->mtu, port->max_mtu);
  if (port->addresses.empty()) return {};
  if (port->link_layer == LinkLayer::kUnknown)
    return invalid("only an Ethernet or InfiniBand port takes addresses");
  GidTable table(
      port, port->link_layer == LinkLayer::kEthernet ? Transport::kRoce : Transport::kInfiniBand,
      {}, {});
  for (const bool with_slot : {true, false}) {
    for (const Address& address : port->addresses) {
      if (address.slot.has_value() == with_slot) TRY(table.add(address));
    }
  }
  return {};
}

}  // namespace hcafs::hw
