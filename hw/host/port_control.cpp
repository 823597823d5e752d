#include "hw/host/port_control.h"

#include "hw/host/device.h"
#include "hw/host/driver.h"

namespace hcafs::hw {
namespace {

Result<PortEvent> edit_addresses(GidTable& table, const AddressChange& change) {
  std::vector<Address> before = table.addresses();
  if (change.verb == AddressChange::Verb::kAdd) {
    const auto slot = TRY(table.add(change.address));
    if (table.addresses().size() == before.size()) return event::Unchanged();
    return event::AddressAdded{change.address, slot};
  }
  const std::size_t slots = table.slots_in_use();
  const auto ip =
      change.verb == AddressChange::Verb::kDelete ? std::optional(change.address.ip) : std::nullopt;
  TRY(ip ? table.remove(*ip) : table.clear());
  std::erase_if(before, [&](const Address& address) { return ip && address.ip != *ip; });
  return event::AddressesRemoved{std::move(before), slots - table.slots_in_use(), ip};
}

}  // namespace

std::vector<LinkState> states_between(LinkState from, LinkState to, bool is_infiniband) {
  std::vector<LinkState> states;
  for (const LinkState passed : {LinkState::kDown, LinkState::kInit, LinkState::kArmed}) {
    if (passed > from && passed < to && (is_infiniband || passed == LinkState::kDown))
      states.push_back(passed);
  }
  states.push_back(to);
  return states;
}

void schedule_training(World& world, const std::vector<LinkState>& states, Duration takes,
                       const Agenda::Ticket& ticket, const std::function<void(LinkState)>& enter) {
  const Time start = world.clock.now();
  const auto count = static_cast<Duration::rep>(states.size());
  for (Duration::rep step = 0; step < count; ++step) {
    world.agenda.add(
        {.due = start + takes - takes / count * (count - 1 - step),
         .run = [enter, state = states[static_cast<std::size_t>(step)]] { enter(state); },
         .ticket = ticket});
  }
}

Rate PortControl::rate() const {
  return function_->with_port(number_, [](const Port& port) { return port.rate(); });
}

LinkState PortControl::cable() const {
  return function_->with_port(number_, [](const Port& port) { return port.cable_goal; });
}

LinkCauses PortControl::causes() const {
  return function_->with_port(number_, [](const Port& port) { return port.causes; });
}

std::pair<Traffic, Traffic> PortControl::traffic() const {
  return function_->with_port(
      number_, [](const Port& port) { return std::pair(port.tx.traffic(), port.rx.traffic()); });
}

Status PortControl::check_link(LinkState link) const {
  if (spec().link_layer == LinkLayer::kInfiniBand ||
      (link != LinkState::kInit && link != LinkState::kArmed))
    return {};
  return invalid("{} is not InfiniBand, so it has no {} state", label(),
                 word_for(kLinkStates, link));
}

void PortControl::settle() const {
  const SubnetManager manager = function_->world().subnet_manager.get();
  while (function_->change_port(number_,
                                [&](Port& port, Time now) { return port.step_link(manager, now); }))
    continue;
  function_->change_port(number_, [&](Port& port, Time) { return port.learn_sm_lid(manager); });
}

void PortControl::set_causes(const std::function<void(LinkCauses&)>& edit) const {
  function_->change_port(number_, [&](Port& port, Time) {
    edit(port.causes);
    return event::LinkChanged{port.link(), port.link()};
  });
  settle();
}

std::string_view PortControl::obstacle() const {
  return function_->with_port(number_, [](const Port& port) {
    const LinkCauses& causes = port.causes;
    if (causes.disabled || port.link() >= causes.cable) return "";
    if (causes.netdev_down) return "its netdev is down";
    if (causes.module == ModuleState::kOut) return "its module is out";
    if (causes.module == ModuleState::kHot) return "its module is too hot";
    if (causes.in_reset) return "a reset holds it";
    if (causes.lacks_guid) return "it has no port GUID";
    if (causes.vf_link_state == VfLinkState::kDisable) return "its link state is set to disable";
    if (causes.followed < causes.cable) return "it follows its physical function";
    if (causes.far_end < causes.cable) return "the port at the other end is down";
    if (causes.cut_off) return "no link leads to the subnet manager";
    return "the subnet manager is down";
  });
}

void PortControl::enter(LinkState link, bool forget_lid) const {
  function_->change_port(number_, [&](Port& port, Time) {
    port.causes.disabled = link == LinkState::kDisabled;
    port.causes.cable = port.causes.disabled ? port.cable_goal : link;
    if (forget_lid) port.forget_lid();
    return event::LinkChanged{port.link(), port.link()};
  });
  settle();
}

void PortControl::set_link(LinkState link, Duration takes) const {
  LinkState from{};
  const Agenda::Ticket ticket = Agenda::make_ticket();
  function_->change_port(number_, [&](Port& port, Time) {
    from = port.causes.disabled ? LinkState::kDisabled : port.causes.cable;
    port.training = ticket;
    if (link != LinkState::kDisabled) port.cable_goal = link;
    return event::Unchanged();
  });
  // A link that is told to stop at INIT is one that no subnet manager looks after.
  const bool forget_lid = link == LinkState::kInit;
  auto states = states_between(from, link, spec().link_layer == LinkLayer::kInfiniBand);
  if (from == LinkState::kDisabled && states.size() > 1) {
    enter(states.front(), forget_lid);
    states.erase(states.begin());
  }
  if (takes == Duration::zero()) {
    for (const LinkState state : states) enter(state, forget_lid);
    return;
  }
  schedule_training(
      function_->world(), states, takes, ticket,
      [weak = std::weak_ptr(function_), number = number_, forget_lid](LinkState state) {
        const PciFunctionPtr function = weak.lock();
        if (function && !function->is_gone())
          PortControl(function, number).enter(state, forget_lid);
      });
}

void PortControl::set_cable(LinkState link, Duration takes) const {
  if (!causes().disabled) return set_link(link, takes);
  function_->change_port(number_, [&](Port& port, Time) {
    port.causes.cable = port.cable_goal = link;
    return event::LinkChanged{port.link(), port.link()};
  });
}

Rate PortControl::set_rate(Rate rate) const {
  if (const auto [physical, number] = function_->parent_port(number_); physical) {
    const Rate most = PortControl(physical, number).rate();
    if (rate.bits_per_second() > most.bits_per_second()) rate = most;
  }
  function_->change_port(number_, [&](Port& port, Time now) {
    port.set_rate(rate, now);
    return event::RateSet{rate};
  });
  return rate;
}

void PortControl::set_mac(Mac mac) const {
  function_->change_port(number_, [&](Port& port, Time) -> PortEvent {
    if (std::exchange(port.mac, mac) == mac) return event::Unchanged();
    port.gids.set_identity({function_->port_identity(number_).guid, mac});
    return event::MacChanged{mac};
  });
}

void PortControl::set_pauses(Meter frames, EventRate rate) const {
  function_->change_port(number_, [&](Port& port, Time now) {
    port.set_pauses(frames, rate, now);
    return event::PauseSet{frames, rate};
  });
}

bool PortControl::has_cage() const {
  return function_->is_physical() && spec().link_layer != LinkLayer::kUnknown;
}

ModuleState PortControl::module() const { return causes().module; }

void PortControl::set_module(ModuleState state) const {
  function_->change_port(number_, [&](Port& port, Time) -> PortEvent {
    if (std::exchange(port.causes.module, state) == state) return event::Unchanged();
    if (state != ModuleState::kIn)
      ++port.events[state == ModuleState::kOut ? meter("module_unplugs")
                                               : meter("module_overheats")];
    return event::ModuleChanged{state};
  });
  settle();
}

void PortControl::set_traffic(const std::optional<Traffic>& tx,
                              const std::optional<Traffic>& rx) const {
  function_->change_port(number_, [&](Port& port, Time now) {
    if (tx) port.tx.set_traffic(*tx, now);
    if (rx) port.rx.set_traffic(*rx, now);
    return event::TrafficSet{port.tx.traffic().bits_per_second, port.rx.traffic().bits_per_second};
  });
}

void PortControl::set_mtu(std::uint32_t mtu) const {
  function_->change_port(number_, [&](Port& port, Time) -> PortEvent {
    if (std::exchange(port.mtu, mtu) == mtu) return event::Unchanged();
    return event::MtuChanged{mtu};
  });
}

Status PortControl::check_lid(Lid lid) const {
  if (spec().link_layer != LinkLayer::kInfiniBand)
    return failure(EOPNOTSUPP, "{} is not InfiniBand, so it has no LID", label());
  const unsigned range = 1U << spec().lid_mask_count;
  if (lid % range != 0)
    return invalid("{} answers to {} LIDs, so its first is a multiple of that", label(), range);
  return {};
}

void PortControl::set_lid(Lid lid) const {
  function_->change_port(number_, [&](Port& port, Time) {
    port.set_lid(lid);
    return event::LidChanged{lid};
  });
  settle();
}

Result<std::size_t> PortControl::pkey_slot(std::uint16_t pkey, bool add) const {
  if (spec().link_layer != LinkLayer::kInfiniBand)
    return failure(EOPNOTSUPP, "{} is not InfiniBand, so it has no partitions", label());
  const auto pkeys = function_->with_port(number_, [](const Port& port) { return port.pkeys; });
  const auto slot_of = [&](std::uint16_t wanted) {
    return static_cast<std::size_t>(std::find(pkeys.begin(), pkeys.end(), wanted) - pkeys.begin());
  };
  const bool has_it = slot_of(pkey) < pkeys.size();
  if (!add && !has_it) return failure(ENOENT, "{} has no P_Key 0x{:04x}", label(), pkey);
  if (!add) return slot_of(pkey);
  if (has_it) return failure(EEXIST, "{} has the P_Key 0x{:04x} already", label(), pkey);
  if (slot_of(0) >= spec().pkey_table)
    return failure(ENOSPC, "the P_Key table of {} is full", label());
  return slot_of(0);
}

Status PortControl::check_pkey(std::uint16_t pkey, bool add) const {
  TRY(pkey_slot(pkey, add));
  return {};
}

void PortControl::change_pkey(std::uint16_t pkey, bool add) const {
  const std::size_t slot = *pkey_slot(pkey, add);
  function_->change_port(number_, [&](Port& port, Time) {
    port.pkeys.resize(std::max(port.pkeys.size(), slot + 1));
    port.pkeys[slot] = add ? pkey : std::uint16_t{0};
    return event::PkeyChanged{pkey, add};
  });
}

Status PortControl::check_addresses(const AddressChange& change) const {
  GidTable trial = function_->with_port(number_, [](const Port& port) { return port.gids; });
  TRY(edit_addresses(trial, change).at(label()));
  return {};
}

bool PortControl::change_addresses(const AddressChange& change) const {
  bool got_gid = false;
  function_->change_port(number_, [&](Port& port, Time) {
    const std::size_t slots = port.gids.slots_in_use();
    PortEvent what = *edit_addresses(port.gids, change);
    got_gid = port.gids.slots_in_use() > slots;
    return what;
  });
  return got_gid || change.verb != AddressChange::Verb::kAdd ||
         function_->spec().transport(number_) != Transport::kRoce;
}

}  // namespace hcafs::hw
