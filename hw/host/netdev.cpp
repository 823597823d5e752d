#include "hw/host/netdev.h"

#include <endian.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <syslog.h>

#include "hw/host/host.h"
#include "hw/host/pci_function.h"
#include "hw/util/bytes.h"

namespace hcafs::hw {
namespace {

// `traffic` is the middle of the names of the meters that count.
CounterSetPtr make_statistics(std::string_view traffic) {
  auto set = std::make_shared<CounterSet>();
  for (const char* direction : {"rx", "tx"}) {
    for (const char* unit : {"bytes", "packets"})
      set->edit(fmt::format("{}_{}", direction, unit)).counts = {
          *meter_named(fmt::format("{}{}{}", direction, traffic, unit))};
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

Netdev::Kind kind_of(const Port& port) {
  if (port.adapter().kind() == AdapterKind::kBond) return Netdev::Kind::kBond;
  return port.spec().link_layer == LinkLayer::kInfiniBand ? Netdev::Kind::kIpoib
                                                          : Netdev::Kind::kEthernet;
}

}  // namespace

const CounterSetPtr& netdev_statistics() {
  static const CounterSetPtr set = make_statistics("_ip_");
  return set;
}

Netdev::Netdev(NetdevNaming naming, AdapterPtr adapter, PortNumber port, bool is_first,
               std::unique_ptr<Child> child)
    : adapter_(std::move(adapter)),
      port_(adapter_->port(port)),
      child_(std::move(child)),
      kind_(child_ ? Kind::kIpoibChild : kind_of(port_)),
      name_(std::move(naming.name)),
      ifindex_(naming.ifindex),
      is_first_(is_first),
      is_ipoib_down_(is_ipoib() && is_first && !spec().netdev_up),
      is_connected_mode_(is_ipoib() && mtu() > spec().max_datagram_mtu),
      was_up_(is_up()),
      settings_{.tx_queue_len = is_ipoib() ? 256U : 1000U, .flags = IFF_MULTICAST},
      baseline_(adapter_, port) {
  const std::uint64_t losses = is_first ? spec().carrier_losses : 0;
  const bool on = should_have_carrier();
  carrier_ = {on, losses + (on ? 1 : 0), losses + 1};
  addresses_.start();
}

Netdev::Netdev(NetdevNaming naming, AdapterPtr adapter, PortNumber port, bool is_first)
    : Netdev(std::move(naming), std::move(adapter), port, is_first, nullptr) {}

Netdev::Netdev(NetdevNaming naming, Netdev& lower, const PortSpecPtr& spec, bool is_legacy)
    : Netdev(std::move(naming), lower.adapter_, lower.port_.number(), true,
             std::make_unique<Child>(
                 Child{lower.weak_from_this(), spec, is_legacy, spec->mtu,
                       GidTable(spec, Transport::kInfiniBand, lower.port_.identity(), {})})) {}

void Netdev::emit(const PortEvent& what) {
  if (!child_) return port_.emit(what);
  host().emit({event::ChildChanged{*this, what}});
}

NetdevPtr Netdev::master() const {
  const AdapterPtr bond = adapter_->master();
  return bond ? bond->netdev(1) : nullptr;
}

std::vector<NetdevPtr> Netdev::legs() const {
  std::vector<NetdevPtr> all;
  for (const AdapterPtr& leg : adapter_->legs()) all.push_back(leg->netdev(1));
  return all;
}

NetdevPtr Netdev::active_leg() const {
  const AdapterPtr leg = is_bond() ? adapter_->bond()->active_leg() : nullptr;
  return leg ? leg->netdev(1) : nullptr;
}

Status Netdev::rename(const std::string& name) {
  TRY(check_netdev_name(name));
  if (is_gone()) return failure(ENODEV, "{} is gone", name_);
  if (name == name_) return {};
  TRY(host().inventory().rename_netdev(name_, name));
  const std::string former = std::exchange(name_, name);
  host().emit({event::NetdevRenamed{*this, former}});
  return {};
}

std::uint16_t Netdev::type() const { return is_ipoib() ? ARPHRD_INFINIBAND : ARPHRD_ETHER; }

std::uint32_t Netdev::dev_port() const {
  return child_ ? 0 : port_.number() - adapter_->spec().first_port();
}

std::optional<std::string> Netdev::phys_port_name() const {
  if (is_ipoib() || !function() || function()->is_virtual()) return std::nullopt;
  return fmt::format("p{}", function()->address().function() + dev_port());
}

std::uint16_t Netdev::pkey() const {
  const std::vector<std::uint16_t>& keys = child_ ? spec().pkeys : port_.pkeys();
  return static_cast<std::uint16_t>(kFullMember | (keys.empty() ? 0xffff : keys.front()));
}

std::string Netdev::address() const {
  return is_ipoib() ? permanent_address() : port_.mac().bytes();
}

std::string Netdev::permanent_address() const {
  if (!is_ipoib()) return port_.identity().mac.bytes();
  // A flag byte and a queue pair number come before the GID.
  const std::uint32_t serial = ifindex_ - host().spec().machine.first_ifindex;
  const std::uint32_t qpn =
      child_ ? 0x2000 + (1001 + serial) % 0x10000 : 0x1000 | ((0x49 + dev_port()) & 0xff);
  return to_bytes(htobe32(qpn)) + to_bytes(make_gid(spec().subnet_prefix, port_.identity().guid));
}

std::string Netdev::broadcast() const {
  if (!is_ipoib()) return std::string(6, '\xff');
  // The multicast queue pair, and the IPv4 broadcast group of the partition.
  return to_bytes(htobe32(0xffffff)) +
         to_bytes(make_gid(0xff12401bULL << 32 | std::uint64_t{pkey()} << 16, {0xffffffff}));
}

Status Netdev::set_address(std::string_view bytes) {
  if (bytes.size() < address().size()) return invalid("the address is too short");
  if (is_ipoib())
    return failure(is_up() ? EBUSY : EOPNOTSUPP, "an IPoIB address follows from the port's GUID");
  const Mac mac = Mac::from_bytes(bytes);
  if (mac == Mac() || (bytes.front() & 1) != 0)
    return failure(EADDRNOTAVAIL, "not a unicast address");
  port_.set_mac(mac);
  return {};
}

void Netdev::change_addresses(const AddressChange& change) {
  if (!child_) return port_.change_addresses(change);
  if (const std::optional<PortEvent> what = change.apply_to(child_->addresses).take()) emit(*what);
}

bool Netdev::is_up() const {
  return is_ipoib() ? !is_ipoib_down_ : port_.link() != LinkState::kDisabled;
}

void Netdev::set_up(bool up) {
  if (!is_ipoib()) return port_.set_netdev_up(up);
  const bool was_down = std::exchange(is_ipoib_down_, !up);
  if (up && was_down && !is_in_partition())
    host().emit({event::KernelMessage{
        LOG_WARNING, fmt::format("{}: P_Key 0x{:04x} is not found", name_, pkey())}});
  follow_port();
}

std::uint32_t Netdev::flags() const {
  return IFF_BROADCAST | settings_.flags | (is_up() ? IFF_UP : 0) | (is_bond() ? IFF_MASTER : 0) |
         (master() ? IFF_SLAVE : 0);
}

void Netdev::set_flags(std::uint32_t flags) {
  constexpr std::uint32_t kSettable = IFF_DEBUG | IFF_NOTRAILERS | IFF_NOARP | IFF_DYNAMIC |
                                      IFF_MULTICAST | IFF_PORTSEL | IFF_AUTOMEDIA | IFF_PROMISC |
                                      IFF_ALLMULTI;
  Settings changed = settings_;
  changed.flags = flags & kSettable;
  set_settings(changed);
  if (const bool up = (flags & IFF_UP) != 0; up != is_up()) set_up(up);
}

void Netdev::set_settings(const Settings& settings) {
  if (std::exchange(settings_, settings) != settings)
    host().emit({event::NetdevSettingsChanged{*this}});
}

std::optional<std::uint32_t> Netdev::speed() const {
  if (!has_carrier()) return std::nullopt;
  if (!is_bond())
    return static_cast<std::uint32_t>(port_.status().rate.bits_per_second() / 1'000'000);
  const NetdevPtr active = active_leg();
  std::uint32_t sum = 0;
  for (const NetdevPtr& leg : active ? std::vector{active} : legs())
    sum += leg->speed().value_or(0);
  return sum;
}

// As in ib_find_pkey, a limited member of the partition counts too.
bool Netdev::is_in_partition() const {
  return !child_ || std::any_of(port_.pkeys().begin(), port_.pkeys().end(),
                                [&](std::uint16_t key) { return (key | kFullMember) == pkey(); });
}

bool Netdev::should_have_carrier() const {
  // ipoib_pkey_dev_check_presence notices when the subnet manager has emptied the first slot.
  const bool has_lost_pkey = kind_ == Kind::kIpoib && !spec().pkeys.empty() &&
                             spec().pkeys.front() != 0 && port_.pkeys().front() == 0;
  return is_up() && is_in_partition() && !has_lost_pkey && port_.link() == LinkState::kUp;
}

void Netdev::follow_port() {
  const bool up = is_up();
  const bool on = should_have_carrier();
  const bool has_new_flags = std::exchange(was_up_, up) != up;
  const bool has_new_carrier = std::exchange(carrier_.on, on) != on;
  if (has_new_carrier) ++(on ? carrier_.ups : carrier_.downs);
  if (has_new_flags) host().emit({event::NetdevFlagsChanged{*this}});
  if (has_new_carrier) host().emit({event::CarrierChanged{*this}});
  addresses_.follow_link();
}

std::uint32_t Netdev::min_mtu() const {
  return is_ipoib() && !is_connected_mode_ ? kLeastDatagramMtu : kLeastMtu;
}

std::uint32_t Netdev::max_mtu() const {
  if (!is_ipoib() || is_connected_mode_) return spec().max_mtu;
  return std::min(spec().max_mtu, spec().max_datagram_mtu);
}

Status Netdev::check_mtu(std::uint64_t mtu) const {
  if (mtu >= min_mtu() && mtu <= max_mtu()) return {};
  return invalid("the MTU of {} is {} to {}{}", name_, min_mtu(), max_mtu(),
                 is_ipoib() && !is_connected_mode_ ? " in datagram mode" : "");
}

void Netdev::store_mtu(std::uint32_t mtu) {
  if (!child_) return port_.set_mtu(mtu);
  if (std::exchange(child_->mtu, mtu) != mtu) emit(event::MtuChanged{mtu});
}

Status Netdev::set_mtu(std::uint64_t mtu) {
  TRY(check_mtu(mtu));
  store_mtu(static_cast<std::uint32_t>(mtu));
  return {};
}

Status Netdev::set_mtu_or_log(std::uint64_t mtu) {
  Status outcome = set_mtu(mtu);
  if (!outcome) {
    host().emit({event::KernelMessage{
        LOG_ERR, fmt::format("{}: mtu {}", name_,
                             mtu < min_mtu() ? "less than device minimum"
                                             : "greater than device maximum")}});
  }
  return outcome;
}

Status Netdev::set_connected_mode(bool connected) {
  if (connected == is_connected_mode_) return {};
  // A stated MTU that only connected mode allows shows that the host has that mode, as mlx5 does
  // with ipoib_enhanced=0.
  if (connected && !spec().connected_mode && spec().mtu <= spec().max_datagram_mtu)
    return invalid("{} has only datagram mode", name_);
  is_connected_mode_ = connected;
  host().emit({event::IpoibModeChanged{*this}});
  store_mtu(connected ? max_mtu() : std::min(mtu(), max_mtu()));
  return {};
}

CounterGroupPtr Netdev::counters_of(CounterSetPtr set) const {
  const auto source = [baseline = baseline_, port = port_.number(), is_child = is_child()] {
    Meters meters = baseline.read(port);
    if (!is_child) return meters;
    // The traffic of a child is counted on its parent.
    Meters of_link{.time = meters.time};
    for (const Meter kept : {meter("link_ups"), meter("link_downs")})
      of_link.values[kept] = meters.values[kept];
    return of_link;
  };
  return std::make_shared<CounterGroup>(std::move(set), source, std::nullopt);
}

CounterGroupPtr Netdev::ethtool_counters() {
  if (!ethtool_counters_ && spec().ethtool_counters)
    ethtool_counters_ = counters_of(spec().ethtool_counters());
  return ethtool_counters_;
}

CounterGroupPtr Netdev::statistics() {
  if (statistics_) return statistics_;
  // Hardware moves RDMA traffic past the netdev, but a software device sends it through.
  static const CounterSetPtr with_rdma = make_statistics("_");
  const CounterSetPtr& set = adapter_->spec().pci ? netdev_statistics() : with_rdma;
  if (!is_first_ || spec().statistics.empty()) return statistics_ = counters_of(set);
  auto stated = std::make_shared<CounterSet>(*set);
  for (const auto& [name, start] : spec().statistics) stated->edit(name).start = start;
  return statistics_ = counters_of(std::move(stated));
}

}  // namespace hcafs::hw
