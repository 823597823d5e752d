#include "hw/host/netdev.h"

#include <endian.h>
#include <net/if.h>
#include <net/if_arp.h>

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
  const bool on = should_have_carrier();
  state_.set({.name = std::move(name),
              .carrier = {on, on ? 1U : 0U},
              .connected_mode = is_ipoib() && mtu() > spec().max_datagram_mtu,
              .announced_up = is_up()});
}

std::uint16_t Netdev::type() const { return is_ipoib() ? ARPHRD_INFINIBAND : ARPHRD_ETHER; }

std::string Netdev::address() const {
  const PortIdentity& identity = function_->port_identity(port_);
  if (!is_ipoib()) return to_bytes(htobe64(identity.mac.value)).substr(2);
  // A flag byte and a queue pair number come before the GID.
  return to_bytes(htobe32(0x1000 | ((0x49 + dev_port()) & 0xff))) +
         to_bytes(make_gid(spec().subnet_prefix, identity.guid));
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
  return fmt::format("p{}", (location->address.devfn & 7U) + dev_port());
}

std::uint16_t Netdev::pkey() const {
  return function_->with_port(port_, [](const Port& port, Time) {
    return static_cast<std::uint16_t>(0x8000 | (port.pkeys.empty() ? 0xffff : port.pkeys.front()));
  });
}

bool Netdev::is_up() const {
  if (is_ipoib()) return !state_.get().ipoib_down;
  return function_->with_port(
      port_, [](const Port& port, Time) { return port.link() != LinkState::kDisabled; });
}

std::uint32_t Netdev::flags() const {
  return IFF_BROADCAST | IFF_MULTICAST | (is_up() ? IFF_UP : 0);
}

std::optional<std::uint32_t> Netdev::speed() const {
  if (!has_carrier()) return std::nullopt;
  return static_cast<std::uint32_t>(function_->status(port_).rate.bits_per_second() / 1'000'000);
}

bool Netdev::should_have_carrier() const {
  return is_up() && function_->with_port(port_, [&](const Port& port, Time) {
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
    if (std::exchange(state.carrier.on, on) != on) ++(on ? state.carrier.ups : state.carrier.downs);
    return copy;
  });
  if (before.announced_up != up) function_->world().emit({event::NetdevFlagsChanged{*this}});
  if (before.carrier.on != on) function_->world().emit({event::CarrierChanged{*this}});
}

void Netdev::set_up(bool up) {
  if (is_ipoib()) {
    state_.with([&](State& state) { state.ipoib_down = !up; });
    return follow_port();
  }
  PortControl(function_, port_).set_causes([&](LinkCauses& causes) {
    causes.netdev_down = !up;
    // ndo_open enables the port, whoever disabled it.
    causes.disabled = causes.disabled && !up;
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
      group = std::make_shared<CounterGroup>(
          set, [baseline = baseline_, port = port_] { return baseline->read(port); }, std::nullopt);
    }
    return group;
  });
}

std::uint32_t Netdev::max_mtu() const {
  if (!is_ipoib() || is_connected_mode()) return spec().max_mtu;
  return std::min(spec().max_mtu, spec().max_datagram_mtu);
}

Status Netdev::check_mtu(std::uint64_t mtu) const {
  const bool is_datagram = is_ipoib() && !is_connected_mode();
  // ETH_MIN_MTU, to which ipoib_change_mtu adds IPOIB_ENCAP_LEN.
  const std::uint64_t least = is_datagram ? 72 : 68;
  if (mtu >= least && mtu <= max_mtu()) return {};
  return invalid("the MTU of {} is {} to {}{}", name(), least, max_mtu(),
                 is_datagram ? " in datagram mode" : "");
}

Status Netdev::set_mtu(std::uint64_t mtu) {
  TRY(check_mtu(mtu));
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
