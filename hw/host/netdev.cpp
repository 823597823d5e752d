#include "hw/host/netdev.h"

#include <endian.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <syslog.h>

#include <algorithm>

#include "hw/base/bytes.h"
#include "hw/host/port_control.h"

namespace hcafs::hw {
namespace {

CounterSetPtr make_statistics() {
  auto set = std::make_shared<CounterSet>();
  for (const char* name : {"rx_bytes", "rx_packets", "tx_bytes", "tx_packets"}) {
    set->edit(name).counts = {*meter_named(name)};
  }
  for (const char* name :
       {"collisions",        "multicast",         "rx_compressed",       "rx_crc_errors",
        "rx_dropped",        "rx_errors",         "rx_fifo_errors",      "rx_frame_errors",
        "rx_length_errors",  "rx_missed_errors",  "rx_nohandler",        "rx_over_errors",
        "tx_aborted_errors", "tx_carrier_errors", "tx_compressed",       "tx_dropped",
        "tx_errors",         "tx_fifo_errors",    "tx_heartbeat_errors", "tx_window_errors"}) {
    set->edit(name);
  }
  return set;
}

}  // namespace

const CounterSetPtr& netdev_statistics() {
  static const CounterSetPtr set = make_statistics();
  return set;
}

Netdev::Netdev(PciFunctionPtr function, PortNumber port, std::string name, std::uint32_t ifindex,
               bool is_first)
    : function_(std::move(function)),
      port_(port),
      ifindex_(ifindex),
      is_first_(is_first),
      baseline_(std::make_shared<MeterBaseline>(function_, port)) {
  const bool ipoib_down = is_ipoib() && is_first && !spec().netdev_up;
  const bool on = !ipoib_down && should_have_carrier();
  const std::uint64_t losses = is_first ? spec().carrier_losses : 0;
  state_.set({.name = std::move(name),
              .carrier = {on, losses + (on ? 1 : 0), losses + 1},
              .ipoib_down = ipoib_down,
              .connected_mode = is_ipoib() && mtu() > spec().max_datagram_mtu,
              .announced_up = !ipoib_down && is_up(),
              .settings = {.tx_queue_len = is_ipoib() ? 256U : 1000U, .flags = IFF_MULTICAST}});
}

std::uint16_t Netdev::type() const { return is_ipoib() ? ARPHRD_INFINIBAND : ARPHRD_ETHER; }

std::string Netdev::address() const {
  if (is_ipoib()) return permanent_address();
  return function_->with_port(port_, [](const Port& port) { return port.mac; }).bytes();
}

std::string Netdev::permanent_address() const {
  const PortIdentity identity = function_->port_identity(port_);
  if (!is_ipoib()) return identity.mac.bytes();
  // A flag byte and a queue pair number come before the GID.
  const std::uint32_t qpn = function_->role() == Role::kChild
                                ? 0x2000 + ifindex_ % 0x10000
                                : 0x1000 | ((0x49 + dev_port()) & 0xff);
  return to_bytes(htobe32(qpn)) + to_bytes(make_gid(spec().subnet_prefix, identity.guid));
}

std::string Netdev::broadcast() const {
  if (!is_ipoib()) return std::string(6, '\xff');
  // The multicast queue pair, and the IPv4 broadcast group of the partition.
  return to_bytes(htobe32(0xffffff)) +
         to_bytes(make_gid(0xff12401bULL << 32 | std::uint64_t{pkey()} << 16, {0xffffffff}));
}

std::optional<std::string> Netdev::phys_port_name() const {
  const auto& location = function_->pci();
  if (is_ipoib() || !location || location->physical) return std::nullopt;
  return fmt::format("p{}", location->address.function() + dev_port());
}

std::uint16_t Netdev::pkey() const {
  return function_->with_port(port_, [](const Port& port) {
    return static_cast<std::uint16_t>(kFullMember |
                                      (port.pkeys.empty() ? 0xffff : port.pkeys.front()));
  });
}

bool Netdev::is_up() const {
  if (is_ipoib()) return !state_.get().ipoib_down;
  return function_->with_port(port_,
                              [](const Port& port) { return port.link() != LinkState::kDisabled; });
}

std::uint32_t Netdev::flags() const {
  return IFF_BROADCAST | settings().flags | (is_up() ? IFF_UP : 0) | (is_bond() ? IFF_MASTER : 0) |
         (function_->master() ? IFF_SLAVE : 0);
}

std::optional<std::uint32_t> Netdev::speed() const {
  if (!has_carrier()) return std::nullopt;
  if (!is_bond())
    return static_cast<std::uint32_t>(function_->status(port_).rate.bits_per_second() / 1'000'000);
  const PciFunctionPtr active = function_->active_leg();
  std::uint32_t sum = 0;
  for (const PciFunctionPtr& leg : active ? std::vector{active} : function_->legs()) {
    if (const NetdevPtr netdev = leg->netdev(1)) sum += netdev->speed().value_or(0);
  }
  return sum;
}

NetdevPtr Netdev::parent() const {
  const Hosting& hosting = function_->hosting();
  return hosting.role == Role::kChild ? hosting.parent->netdev(hosting.port) : nullptr;
}

NetdevPtr Netdev::master() const {
  const PciFunctionPtr bond = function_->master();
  return bond ? bond->netdev(1) : nullptr;
}

std::vector<NetdevPtr> Netdev::legs() const {
  std::vector<NetdevPtr> all;
  for (const PciFunctionPtr& leg : function_->legs()) {
    if (NetdevPtr netdev = leg->netdev(1)) all.push_back(std::move(netdev));
  }
  return all;
}

NetdevPtr Netdev::active_leg() const {
  const PciFunctionPtr leg = function_->active_leg();
  return leg ? leg->netdev(1) : nullptr;
}

// As ib_find_pkey, to which a limited member is a member too.
bool Netdev::is_in_partition() const {
  const Hosting& hosting = function_->hosting();
  if (hosting.role != Role::kChild) return true;
  const std::uint16_t own = spec().pkeys.front();
  return hosting.parent->with_port(hosting.port, [&](const Port& port) {
    return std::any_of(port.pkeys.begin(), port.pkeys.end(),
                       [&](std::uint16_t key) { return (key | kFullMember) == own; });
  });
}

bool Netdev::should_have_carrier() const {
  return is_up() && is_in_partition() && function_->with_port(port_, [&](const Port& port) {
    // As ipoib_pkey_dev_check_presence finds once the subnet manager has emptied the first slot.
    const bool lost_pkey =
        is_ipoib() && !spec().pkeys.empty() && spec().pkeys.front() != 0 && port.pkeys.front() == 0;
    return port.link() == LinkState::kUp && !lost_pkey;
  });
}

void Netdev::follow_port() {
  const bool up = is_up();
  const bool on = should_have_carrier();
  const State before = state_.with([&](State& state) {
    State copy = state;
    state.announced_up = up;
    state.lost_link_local = state.lost_link_local && up;
    if (std::exchange(state.carrier.on, on) != on) ++(on ? state.carrier.ups : state.carrier.downs);
    return copy;
  });
  if (before.announced_up != up) function_->world().emit({event::NetdevFlagsChanged{*this}});
  if (before.carrier.on != on) function_->world().emit({event::CarrierChanged{*this}});
}

void Netdev::set_up(bool up) {
  if (is_ipoib()) {
    const bool was_down =
        state_.with([&](State& state) { return std::exchange(state.ipoib_down, !up); });
    if (up && was_down && !is_in_partition())
      function_->world().emit({event::KernelMessage{
          LOG_WARNING, fmt::format("{}: P_Key 0x{:04x} is not found", name(), pkey())}});
    return follow_port();
  }
  PortControl(function_, port_).set_causes([&](LinkCauses& causes) {
    causes.netdev_down = !up;
    // ndo_open enables the port, whoever disabled it.
    causes.disabled = causes.disabled && !up;
  });
}

void Netdev::set_flags(std::uint32_t flags) {
  constexpr std::uint32_t kSettable = IFF_DEBUG | IFF_NOTRAILERS | IFF_NOARP | IFF_DYNAMIC |
                                      IFF_MULTICAST | IFF_PORTSEL | IFF_AUTOMEDIA | IFF_PROMISC |
                                      IFF_ALLMULTI;
  Settings changed = settings();
  changed.flags = flags & kSettable;
  set_settings(changed);
  if (const bool up = (flags & IFF_UP) != 0; up != is_up()) set_up(up);
}

void Netdev::set_settings(const Settings& settings) {
  if (state_.with([&](State& state) { return std::exchange(state.settings, settings); }) !=
      settings)
    function_->world().emit({event::NetdevSettingsChanged{*this}});
}

Status Netdev::set_address(std::string_view bytes) {
  if (bytes.size() < address().size()) return invalid("the address is too short");
  if (is_ipoib())
    return failure(is_up() ? EBUSY : EOPNOTSUPP, "an IPoIB address follows from the port's GUID");
  const Mac mac = Mac::from_bytes(bytes);
  if (mac == Mac() || (bytes.front() & 1) != 0)
    return failure(EADDRNOTAVAIL, "not a unicast address");
  PortControl(function_, port_).set_mac(mac);
  return {};
}

Gid Netdev::link_local() const {
  // Each flips the universal/local bit.
  if (is_ipoib())
    return make_gid(kLinkLocalPrefix, {function_->port_identity(port_).guid.value | 2ULL << 56});
  return make_gid(kLinkLocalPrefix,
                  function_->with_port(port_, [](const Port& port) { return port.mac.eui64(); }));
}

std::vector<Address> Netdev::ip_addresses() const {
  auto own = function_->with_port(port_, [](const Port& port) { return port.gids.addresses(); });
  const Gid local = link_local();
  std::erase_if(
      own, [&](const Address& address) { return !address.netdev.empty() || address.ip == local; });
  // As addrconf_notify makes it once the link is first ready.
  if (spec().default_gid && is_up() && carrier().ups > 0 && !state_.get().lost_link_local)
    own.push_back({.ip = local});
  return own;
}

Status Netdev::add_ip_address(const Address& address) {
  const std::vector<Address> own = ip_addresses();
  if (std::any_of(own.begin(), own.end(),
                  [&](const Address& other) { return other.ip == address.ip; }))
    return failure(EEXIST, "{} has that address already", name());
  if (own.size() + 1 >= kMaxAddresses)
    return failure(ENOMEM, "a port has at most {} addresses", kMaxAddresses);
  const PortControl port(function_, port_);
  TRY(port.check_addresses({.address = address}));
  if (address.ip == link_local()) state_.with([](State& state) { state.lost_link_local = false; });
  static_cast<void>(port.change_addresses({.address = address}));
  return {};
}

Status Netdev::remove_ip_address(const Gid& ip) {
  const std::vector<Address> own = ip_addresses();
  const auto found = std::find_if(own.begin(), own.end(),
                                  [&](const Address& address) { return address.ip == ip; });
  if (found == own.end()) return failure(EADDRNOTAVAIL, "{} does not have that address", name());
  if (ip != link_local()) {
    static_cast<void>(
        PortControl(function_, port_).change_addresses({AddressChange::Verb::kDelete, *found}));
    return {};
  }
  // The default GID does not depend on it.
  state_.with([](State& state) { state.lost_link_local = true; });
  function_->world().emit(
      {event::PortChanged{*function_, port_, event::AddressesRemoved{{*found}, 0, ip}}});
  return {};
}

CounterGroupPtr Netdev::counters_of(CounterSetPtr set) const {
  return std::make_shared<CounterGroup>(
      std::move(set), [baseline = baseline_, port = port_] { return baseline->read(port); },
      std::nullopt);
}

CounterGroupPtr Netdev::ethtool_counters() {
  return ethtool_counters_.with([&](CounterGroupPtr& group) {
    if (!group && spec().ethtool_counters) group = counters_of(spec().ethtool_counters());
    return group;
  });
}

CounterGroupPtr Netdev::statistics() {
  return statistics_.with([&](CounterGroupPtr& group) {
    if (!group) {
      CounterSetPtr set = netdev_statistics();
      if (is_first_ && !spec().statistics.empty()) {
        auto stated = std::make_shared<CounterSet>(*set);
        for (const auto& [name, start] : spec().statistics) stated->edit(name).start = start;
        set = std::move(stated);
      }
      group = counters_of(std::move(set));
    }
    return group;
  });
}

std::uint32_t Netdev::min_mtu() const {
  return is_ipoib() && !is_connected_mode() ? kLeastDatagramMtu : kLeastMtu;
}

std::uint32_t Netdev::max_mtu() const {
  if (!is_ipoib() || is_connected_mode()) return spec().max_mtu;
  return std::min(spec().max_mtu, spec().max_datagram_mtu);
}

Status Netdev::check_mtu(std::uint64_t mtu) const {
  const bool is_datagram = is_ipoib() && !is_connected_mode();
  if (mtu >= min_mtu() && mtu <= max_mtu()) return {};
  return invalid("the MTU of {} is {} to {}{}", name(), min_mtu(), max_mtu(),
                 is_datagram ? " in datagram mode" : "");
}

Status Netdev::set_mtu(std::uint64_t mtu) {
  if (Status checked = check_mtu(mtu); !checked) {
    // As dev_validate_mtu.
    function_->world().emit({event::KernelMessage{
        LOG_ERR, fmt::format("{}: mtu {}", name(),
                             mtu < min_mtu() ? "less than device minimum"
                                             : "greater than device maximum")}});
    return checked;
  }
  PortControl(function_, port_).set_mtu(static_cast<std::uint32_t>(mtu));
  return {};
}

Status Netdev::set_connected_mode(bool connected) {
  if (connected == is_connected_mode()) return {};
  // A stated MTU that only connected mode allows shows that the host has that mode, as mlx5 does
  // with ipoib_enhanced=0.
  if (connected && !spec().connected_mode && spec().mtu <= spec().max_datagram_mtu)
    return invalid("{} has only datagram mode", name());
  state_.with([&](State& state) { state.connected_mode = connected; });
  function_->world().emit({event::IpoibModeChanged{*this}});
  PortControl(function_, port_).set_mtu(connected ? max_mtu() : std::min(mtu(), max_mtu()));
  return {};
}

}  // namespace hcafs::hw
