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

constexpr Word<std::uint8_t> kActiveMtus[] = {
    {"256", 1}, {"512", 2}, {"1024", 3}, {"2048", 4}, {"4096", 5}};

constexpr Key<PortSpec> kPortKeys[] = {
    {"link_layer", nullptr},
    {"count", nullptr},
    {"rate", member_key<&PortSpec::rate, read_rate>},
    {"link", word_key<&PortSpec::link, kLinkStates, "link state">},
    {"down_state", word_key<&PortSpec::down_state, kPortStates, "state">},
    {"down_phys_state", word_key<&PortSpec::down_phys_state, kPhysStates, "physical state">},
    {"down_rate",
     [](PortSpec& port, const Yaml& value) {
       port.down_rate.reset();
       return value.is_off() ? Status() : read_rate(port.down_rate.emplace(), value);
     }},
    {"lid",
     [](PortSpec& port, const Yaml& value) { return value.read_number(port.lid.emplace()); }},
    {"unassigned_lid", number_key<&PortSpec::unassigned_lid>},
    {"sm_lid", number_key<&PortSpec::sm_lid>},
    {"lid_mask_count", number_key<&PortSpec::lid_mask_count, 0, kMaxLidMaskCount>},
    {"sm_sl", number_key<&PortSpec::sm_sl, 0, kMaxSmSl>},
    {"cap_mask", number_key<&PortSpec::cap_mask>},
    {"pma_cap_mask", number_key<&PortSpec::pma_cap_mask>},
    {"guid", parsed_key<&PortSpec::guid, require_guid>},
    {"mac", parsed_key<&PortSpec::mac, require_mac>},
    {"subnet_prefix",
     [](PortSpec& port, const Yaml& value) -> Status {
       port.subnet_prefix = TRY(value.parsed(require_guid)).value;
       return {};
     }},
    {"gid_table", number_key<&PortSpec::gid_table, 0, kMaxTable>},
    {"roce_versions", read_roce_versions},
    {"default_gid", flag_key<&PortSpec::default_gid>},
    {"addresses", read_addresses},
    {"pkey_table", number_key<&PortSpec::pkey_table, 0, kMaxTable>},
    {"pkeys", read_pkeys},
    {"netdev",
     [](PortSpec& port, const Yaml& value) { return read_netdev(port.netdev, value, true); }},
    {"subnet", parsed_key<&PortSpec::subnet, parse_subnet>},
    {"named_after_pf", flag_key<&PortSpec::named_after_pf>},
    {"mtu", number_key<&PortSpec::mtu, kLeastMtu, kMaxMtu>},
    {"max_mtu", number_key<&PortSpec::max_mtu, kLeastMtu, kMaxMtu>},
    {"max_datagram_mtu", number_key<&PortSpec::max_datagram_mtu, kLeastDatagramMtu, kMaxMtu>},
    {"connected_mode", flag_key<&PortSpec::connected_mode>},
    {"statistics", read_statistics},
    {"ethtool_counters", member_key<&PortSpec::ethtool_counters, read_lazy_counters>},
    {"module", word_key<&PortSpec::module, kModuleStates, "module state">},
    {"netdev_up", flag_key<&PortSpec::netdev_up>},
    {"carrier_losses", number_key<&PortSpec::carrier_losses>},
    {"active_mtu", word_key<&PortSpec::active_mtu, kActiveMtus, "MTU">},
    {"issm", flag_key<&PortSpec::issm>},
    {"netdev_files", member_key<&PortSpec::netdev_files, read_files>},
    {"counters", [](PortSpec& port,
                    const Yaml& value) { return read_counters(port.counters, "counters", value); }},
    {"hw_counters",
     [](PortSpec& port, const Yaml& value) {
       return read_counters(port.counters, "hw_counters", value);
     }},
    {"counter_directories", member_key<&PortSpec::counters, read_counter_directories>},
    {"files", member_key<&PortSpec::files, read_files>},
};

}  // namespace

Status read_port(PortSpec& port, const Yaml& map) {
  // A stated name takes the place of the name that the model has udev give.
  if (map.kind == Yaml::Kind::kMap && map.find("netdev")) port.named_after_pf = false;
  return read_keys(port, map, kPortKeys);
}

Status check_port(const PortSpecPtr& port) {
  if (port->link_layer != LinkLayer::kInfiniBand && !port->subnet.empty())
    return invalid("only an InfiniBand port is on a subnet");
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
