#include "hw/host/port.h"

#include "hw/host/adapter.h"
#include "hw/host/codes.h"
#include "hw/host/host.h"
#include "hw/host/pci_function.h"
#include "hw/host/pcie.h"
#include "hw/host/transceiver.h"

namespace hcafs::hw {
namespace {

Port* parent_port(const Adapter& adapter, PortNumber number) {
  const AdapterPtr physical = adapter.physical();
  if (adapter.kind() == AdapterKind::kCompanion)
    return &physical->port(physical->spec().first_port());
  return physical && physical->spec().has_port(number) ? &physical->port(number) : nullptr;
}

std::shared_ptr<Cable> first_cable(const Adapter& adapter, PortNumber number) {
  const PortSpec& spec = adapter.spec().port(number);
  const Port* parent = adapter.kind() == AdapterKind::kBond ? &adapter.parent()->port(number)
                                                            : parent_port(adapter, number);
  // A port that is added later starts at the rate that a command has given its parent.
  const Rate rate =
      parent != nullptr && parent->rate() != parent->spec().rate ? parent->rate() : spec.rate;
  auto cable =
      std::make_shared<Cable>(adapter.world(), spec.link_layer == LinkLayer::kInfiniBand, rate,
                              spec.link == LinkState::kDisabled ? LinkState::kUp : spec.link);
  cable->subnet = parent != nullptr ? parent->cable().subnet : spec.subnet;
  return cable;
}

}  // namespace

Port::Port(Adapter& adapter, PortNumber number)
    : CableEnd(first_cable(adapter, number),
               adapter.spec().port(number).link == LinkState::kDisabled),
      adapter_(adapter),
      number_(number),
      spec_(adapter.spec().ports.at(number - adapter.spec().first_port())),
      causes_{.module = spec_->module, .netdev_down = !spec_->netdev_up && !is_infiniband()},
      lid_(identity().lid),
      sm_lid_(adapter.world().subnet_manager(cable().subnet).lid.value_or(spec_->sm_lid)),
      mtu_(spec_->mtu),
      mac_(identity().mac),
      gids_(spec_, adapter.spec().transport(number), identity(), spec_->addresses),
      pkeys_(spec_->pkeys) {
  // A bond starts with its first leg.
  if (const Port* ahead =
          adapter.kind() == AdapterKind::kBond ? &adapter.parent()->port(number) : leader())
    causes_.followed = ahead->link();
  cable().settle_silently();
  link_ = is_off() ? LinkState::kDisabled : cable().link();
  has_lid_ = (spec_->lid && spec_->starts_with_lid) || link_ >= LinkState::kArmed;
  traffic_.set_limits({.bus = bus_limit(adapter)}, now());
  update_line_rate();
}

const PortSpec& Port::spec() const { return adapter_.spec().port(number_); }

const PortIdentity& Port::identity() const {
  return adapter_.identity().ports.at(number_ - adapter_.spec().first_port());
}

std::string Port::label() const { return fmt::format("{}/{}", adapter_.label(), number_); }

std::string Port::label_in_cluster() const {
  const std::string& host = adapter_.host().spec().name;
  return host.empty() ? label() : host + ':' + label();
}

Time Port::now() const { return adapter_.world().clock.now(); }

void Port::emit(const PortEvent& what) const {
  adapter_.host().emit({event::PortChanged{*this, what}});
}

PortStatus Port::status() const {
  PortStatus status{
      .link = link_,
      .rate = rate(),
      .lid = has_lid_ && (is_infiniband() || spec_->lid) ? lid_ : spec_->unassigned_lid,
      .sm_lid = has_lid_ && is_infiniband() ? sm_lid_ : Lid{0},
      .cap_mask = spec_->cap_mask | (has_open_issm_ || runs_manager_ ? kRunsSubnetManager : 0),
      .active_mtu = spec_->link_layer == LinkLayer::kEthernet ? mtu_code(mtu_, kRoceHeaderBytes)
                                                              : spec_->active_mtu};
  if (link_ == LinkState::kInit) status.state = PortState::kInit;
  if (link_ == LinkState::kArmed) status.state = PortState::kArmed;
  if (link_ > LinkState::kDown) return status;

  status.state = spec_->down_state;
  const bool shows_disabled = link_ == LinkState::kDisabled && status.state == PortState::kDown;
  status.phys_state = shows_disabled ? PhysState::kDisabled : spec_->down_phys_state;
  status.rate = spec_->down_rate.value_or(rate());
  return status;
}

Port* Port::parent() const { return parent_port(adapter_, number_); }

Port* Port::leader() const {
  Port* physical = parent();
  if (physical == nullptr || adapter_.kind() == AdapterKind::kCompanion) return physical;
  // As in mlx5's VF LAG, a virtual function sends through whichever leg is up.
  const AdapterPtr bond = physical->adapter().master();
  return bond ? &bond->port(physical->number()) : physical;
}

Port& Port::upper() const {
  const AdapterPtr bond = adapter_.master();
  return (bond ? *bond : adapter_).port(number_);
}

bool Port::has_cage() const {
  return adapter_.is_physical() && spec().link_layer != LinkLayer::kUnknown;
}

LinkState Port::highest_link() const {
  if (is_off() || causes_.in_reset || causes_.module != ModuleState::kIn || causes_.lacks_guid ||
      causes_.vf_link_state == VfLinkState::kDisable)
    return LinkState::kDown;
  // The embedded switch of an Ethernet card works without a cable.
  if (causes_.vf_link_state == VfLinkState::kEnable && !is_infiniband()) return LinkState::kUp;
  return std::max(causes_.followed, LinkState::kDown);
}

bool Port::is_driven() const { return adapter_.device() != nullptr; }

LinkState Port::link_on_fabric() const {
  return is_driven() ? std::max(link_, LinkState::kDown) : LinkState::kDown;
}

std::string_view Port::obstacle() const {
  const LinkState possible = cable().condition();
  if (is_disabled() || link_ >= possible) return "";
  if (causes_.netdev_down) return "its netdev is down";
  if (causes_.module == ModuleState::kOut) return "its module is out";
  if (causes_.module == ModuleState::kHot) return "its module is too hot";
  if (causes_.in_reset) return "a reset holds it";
  if (causes_.lacks_guid) return "it has no port GUID";
  if (causes_.vf_link_state == VfLinkState::kDisable) return "its link state is set to disable";
  if (causes_.followed < possible) return "it follows its physical function";
  if (const CableEnd* other = cable().other_end(*this);
      other != nullptr && other->highest_link() < possible)
    return "the port at the other end is down";
  return cable().reaches_manager() ? "the subnet manager is down"
                                   : "no link leads to the subnet manager";
}

Status Port::check_link(LinkState link) const {
  if (is_infiniband() || (link != LinkState::kInit && link != LinkState::kArmed)) return {};
  return invalid("{} is not InfiniBand, so it has no {} state", label(),
                 word_for(kLinkStates, link));
}

void Port::update_line_rate() {
  traffic_.set_line_rate(link_ == LinkState::kUp ? rate().bits_per_second() : 0, now());
}

void Port::follow_link() {
  const auto target = [this] { return is_off() ? LinkState::kDisabled : cable().link(); };
  while (link_ != target()) {
    // A link goes down at once, but comes up through each state.
    const LinkState from = link_;
    link_ = target() > from ? cable().states_between(from, target()).front() : target();
    const bool is_trained = link_ > LinkState::kDown;
    if ((from > LinkState::kDown) != is_trained)
      ++traffic_.events[is_trained ? meter("link_ups") : meter("link_downs")];
    has_lid_ = has_lid_ || link_ >= LinkState::kArmed;
    update_line_rate();
    emit(event::LinkChanged{from, link_});
  }
  follow_subnet_manager();
}

void Port::follow_subnet_manager() {
  const ManagerState manager = adapter_.world().subnet_manager(cable().subnet);
  const bool is_managed = is_infiniband() && manager.running;
  if (const bool runs = is_managed && manager.lid == lid_;
      std::exchange(runs_manager_, runs) != runs)
    emit(event::CapMaskChanged());
  if (!is_managed || link_ < LinkState::kArmed || manager.lid.value_or(sm_lid_) == sm_lid_) return;
  sm_lid_ = *manager.lid;
  emit(event::SmLidChanged{sm_lid_});
}

void Port::follow_rate() {
  update_line_rate();
  emit(event::RateSet{rate()});
}

void Port::follow_command() {
  // A link that is told to stop at INIT is one that no subnet manager has configured.
  if (cable().goal() == LinkState::kInit && !is_disabled()) has_lid_ = false;
  emit(event::LinkCausesChanged());
}

void Port::settle() {
  follow_link();
  cable().settle();
}

void Port::edit_causes(const std::function<void(LinkCauses&)>& edit) {
  const LinkCauses before = causes_;
  edit(causes_);
  if (causes_ != before) emit(event::LinkCausesChanged());
  settle();
}

int Port::highest_module_temperature() const {
  return std::max(earlier_module_temperature_, module_temperature(*this).value_or(0));
}

void Port::reset_module_history() {
  earlier_module_temperature_ = 0;
  adapter_.host().emit({event::FunctionConfigured{*adapter_.function()}});
}

void Port::set_module(ModuleState state) {
  earlier_module_temperature_ = highest_module_temperature();
  if (std::exchange(causes_.module, state) == state) return;
  if (state != ModuleState::kIn)
    ++traffic_
          .events[state == ModuleState::kOut ? meter("module_unplugs") : meter("module_overheats")];
  emit(event::ModuleChanged{state});
  settle();
}

void Port::set_netdev_up(bool is_up) {
  if (is_up) set_disabled(false);
  edit_causes([&](LinkCauses& causes) { causes.netdev_down = !is_up; });
}

void Port::set_rate(Rate rate) {
  const Port* physical = parent();
  const bool is_too_fast =
      physical != nullptr && rate.bits_per_second() > physical->rate().bits_per_second();
  cable().set_rate(is_too_fast ? physical->rate() : rate);
}

void Port::edit_traffic(const std::function<PortEvent(PortTraffic&, Time)>& edit) {
  emit(edit(traffic_, now()));
}

void Port::set_traffic(const std::optional<Traffic>& tx, const std::optional<Traffic>& rx) {
  const Time time = now();
  if (tx) traffic_.tx.set_traffic(*tx, time);
  if (rx) traffic_.rx.set_traffic(*rx, time);
  emit(event::TrafficSet{traffic_.tx.traffic().bits_per_second,
                         traffic_.rx.traffic().bits_per_second});
}

void Port::edit_limits(const std::function<void(PortTraffic::Limits&)>& edit) {
  PortTraffic::Limits limits = traffic_.limits();
  edit(limits);
  if (limits == traffic_.limits()) return;
  traffic_.set_limits(limits, now());
  emit(event::CapacitySet());
}

void Port::set_mtu(std::uint32_t mtu) {
  if (std::exchange(mtu_, mtu) != mtu) emit(event::MtuChanged{mtu});
}

void Port::set_mac(Mac mac) {
  if (std::exchange(mac_, mac) == mac) return;
  gids_.set_identity({identity().guid, mac});
  emit(event::MacChanged{mac});
}

void Port::change_addresses(const AddressChange& change) {
  if (const std::optional<PortEvent> what = change.apply_to(gids_).take()) emit(*what);
}

Result<std::size_t> Port::pkey_slot(std::uint16_t pkey, bool add) const {
  if (!is_infiniband())
    return failure(EOPNOTSUPP, "{} is not InfiniBand, so it has no partitions", label());
  const auto slot_of = [&](std::uint16_t wanted) {
    return static_cast<std::size_t>(std::find(pkeys_.begin(), pkeys_.end(), wanted) -
                                    pkeys_.begin());
  };
  const bool has_it = slot_of(pkey) < pkeys_.size();
  if (!add && !has_it) return failure(ENOENT, "{} has no P_Key 0x{:04x}", label(), pkey);
  if (!add) return slot_of(pkey);
  if (has_it) return failure(EEXIST, "{} has the P_Key 0x{:04x} already", label(), pkey);
  if (slot_of(0) >= spec().pkey_table)
    return failure(ENOSPC, "the P_Key table of {} is full", label());
  return slot_of(0);
}

void Port::change_pkey(std::uint16_t pkey, bool add) {
  const std::size_t slot = *pkey_slot(pkey, add);
  pkeys_.resize(std::max(pkeys_.size(), slot + 1));
  pkeys_[slot] = add ? pkey : std::uint16_t{0};
  emit(event::PkeyChanged{pkey, add});
}

Status Port::check_lid(Lid lid) const {
  if (!is_infiniband())
    return failure(EOPNOTSUPP, "{} is not InfiniBand, so it has no LID", label());
  const unsigned range = 1U << spec().lid_mask_count;
  if (lid % range != 0)
    return invalid("{} answers to {} LIDs, so its base LID must be a multiple of that number",
                   label(), range);
  return {};
}

void Port::set_lid(Lid lid) {
  lid_ = lid;
  adapter_.world().lids.reserve(lid, spec().lid_mask_count);
  emit(event::LidChanged{lid});
  settle();
}

void Port::set_open_issm(bool is_open) {
  has_open_issm_ = is_open;
  emit(event::CapMaskChanged());
}

void Port::follow_identity() {
  mac_ = identity().mac;
  gids_.set_identity(identity());
  emit(event::IdentityChanged());
  edit_causes([&](LinkCauses& causes) { causes.lacks_guid = identity().guid == Guid(); });
}

void Port::change_protocol(const DeviceSpec& variant) {
  spec_ = variant.ports.at(number_ - variant.first_port());
  pkeys_ = spec_->pkeys;
  gids_ = GidTable(spec_, variant.transport(number_), {identity().guid, mac_}, gids_.addresses());
  emit(event::TransportChanged());
}

}  // namespace hcafs::hw
