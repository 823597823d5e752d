#include "hw/host/resets.h"

#include "hw/host/adapter.h"
#include "hw/host/host.h"
#include "hw/host/pci_function.h"

namespace hcafs::hw {

std::vector<AdapterPtr> Resets::scope(ResetKind kind) const {
  std::vector<AdapterPtr> physical = {adapter_.shared_from_this()};
  // A card has one firmware, so after a crash any reset revives the whole card.
  if (const PciFunctionPtr& function = adapter_.underlying_function();
      function && (kind != ResetKind::kPfr || has_crashed_) &&
      (!function->is_virtual() || function->physical())) {
    const PciAddress address = (function->physical() ? function->physical() : function)->address();
    physical.clear();
    for (unsigned index = 0; index < kMaxFunctions; ++index) {
      const PciFunctionPtr sibling = adapter_.host().pci_bus().find(address.with_function(index));
      if (sibling && !sibling->is_bridge() && !sibling->is_virtual())
        physical.push_back(sibling->adapter());
    }
  }

  std::vector<AdapterPtr> all;
  for (const AdapterPtr& each : physical) {
    all.push_back(each);
    if (!each->function()) continue;
    for (const PciFunctionPtr& vf : each->function()->sriov().vfs()) all.push_back(vf->adapter());
  }
  for (const AdapterPtr& each : std::vector(all)) {
    for (AdapterPtr& hosted : each->hosted()) all.push_back(std::move(hosted));
  }
  std::erase_if(all, [](const AdapterPtr& each) { return !each->binding().is_bound(); });
  return all;
}

void Resets::hold_links_down(bool hold) {
  for (const auto& port : adapter_.ports()) {
    if (port->causes().in_reset != hold)
      port->edit_causes([&](LinkCauses& causes) { causes.in_reset = hold; });
  }
}

void Resets::forget() {
  state_ = State::kIdle;
  ticket_ = nullptr;
  has_crashed_ = false;
}

void Resets::forget_failure() {
  if (state_ == State::kFailed) state_ = State::kIdle;
}

void Resets::begin(const Reset& reset) {
  adapter_.host().emit({event::ResetBegan{adapter_, reset.kind, reset.is_recovery}});
  if (reset.kind == ResetKind::kGlobr) hold_links_down(true);
  took_device_ = adapter_.device() != nullptr;
  if (!has_crashed_) adapter_.binding().driver().stop_rdma();
}

void Resets::end(const Reset& reset) {
  bool worked = false;
  if (!reset.fails) {
    hold_links_down(false);
    for (const auto& port : adapter_.ports()) {
      port->edit_traffic([](PortTraffic& traffic, Time now) {
        for (auto& [name, error] : traffic.recurring) error.first.set_rate({}, now);
        return event::ErrorRatesEnded();
      });
    }
    if (has_crashed_) adapter_.host().emit({event::ProbeBegan{adapter_}});
    Driver& driver = adapter_.binding().driver();
    // The auxiliary bus does not report a probe that fails, as when another device has taken the
    // name in the meantime. So this also checks that the device is back.
    worked = (has_crashed_ ? driver.probe() : driver.start_rdma()) &&
             (adapter_.device() || !took_device_ || !adapter_.offers_rdma());
  }
  ticket_ = nullptr;
  has_crashed_ = has_crashed_ && !worked;
  state_ = worked ? State::kIdle : State::kFailed;
  adapter_.host().emit({event::ResetEnded{adapter_, worked, reset.is_recovery}});
}

Status Resets::check(ResetKind kind) const {
  if (!adapter_.binding().is_bound()) return failure(ENODEV, "{} has no driver", adapter_.label());
  if (state_ == State::kFailed)
    return failure(EIO, "an earlier reset of {} failed: bind its driver again", adapter_.label());
  for (const AdapterPtr& each : scope(kind)) {
    if (each->resets().state_ == State::kPending)
      return failure(EBUSY, "{} is being reset", each->label());
  }
  return {};
}

Status Resets::request(const Reset& reset) {
  TRY(check(reset.kind));
  const Agenda::Ticket ticket = Agenda::make_ticket();
  std::vector<AdapterPtr> members = scope(reset.kind);
  std::erase_if(members,
                [](const AdapterPtr& each) { return each->resets().state_ != State::kIdle; });
  for (const AdapterPtr& each : members) {
    each->resets().state_ = State::kPending;
    each->resets().ticket_ = ticket;
  }

  World& world = adapter_.world();
  const auto schedule = [&, now = world.clock.now()](Duration delay,
                                                     const std::function<void(Resets&)>& step) {
    const auto run = [members, weak = std::weak_ptr(ticket), step] {
      const Agenda::Ticket held = weak.lock();
      // An adapter leaves the reset when its driver is unbound, or when it crashes.
      for (const AdapterPtr& each : members) {
        if (each->resets().ticket_ == held) step(each->resets());
      }
    };
    world.agenda.add({.due = now + delay, .run = run, .ticket = ticket});
  };
  schedule({}, [reset](Resets& member) { member.begin(reset); });
  schedule(reset.takes, [reset](Resets& member) { member.end(reset); });
  return {};
}

Status Resets::check_crash() const {
  if (!adapter_.underlying_function())
    return failure(EOPNOTSUPP, "{} is software, and has no firmware", adapter_.label());
  return adapter_.binding().is_bound() ? Status()
                                       : failure(ENODEV, "{} has no driver", adapter_.label());
}

void Resets::crash() {
  if (has_crashed_) return;
  adapter_.host().emit({event::FirmwareCrashed{adapter_}});
  hold_links_down(true);
  adapter_.binding().driver().remove();
  forget();
  has_crashed_ = true;
}

void Resets::crash_card() {
  for (const AdapterPtr& each : scope(ResetKind::kCorer)) each->resets().crash();
}

}  // namespace hcafs::hw
