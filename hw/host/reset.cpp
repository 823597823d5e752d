#include "hw/host/driver.h"
#include "hw/host/host.h"
#include "hw/host/port_control.h"

namespace hcafs::hw {
namespace {

using ResetState = PciFunction::ResetState;

// The bound functions that a reset hits, each before its virtual functions and what it hosts.
std::vector<PciFunctionPtr> reset_scope(const Inventory& inventory, const PciFunctionPtr& function,
                                        ResetKind kind) {
  std::vector<PciFunctionPtr> physical = {function};
  // A card has one firmware, so after a crash any reset revives all of it.
  if (const auto& location = function->hosting_function().pci();
      location && (kind != ResetKind::kPfr || function->has_crashed())) {
    PciAddress address =
        location->physical ? location->physical->pci().value().address : location->address;
    physical.clear();
    for (unsigned index = 0; index < kMaxFunctions; ++index) {
      address = address.with_function(index);
      const PciFunctionPtr sibling = inventory.function(address);
      if (sibling && !sibling->is_bridge() && !sibling->pci().value().physical)
        physical.push_back(sibling);
    }
  }
  std::vector<PciFunctionPtr> scope;
  for (const PciFunctionPtr& each : physical) {
    scope.push_back(each);
    for (const PciAddress vf : each->vfs()) scope.push_back(inventory.function(vf));
  }
  for (const PciFunctionPtr& each : std::vector(scope)) {
    // A child goes with its parent's netdev.
    for (const PciFunctionPtr& hosted : each ? each->hosted() : std::vector<PciFunctionPtr>()) {
      if (hosted->role() != Role::kChild) scope.push_back(hosted);
    }
  }
  std::erase_if(scope, [](const PciFunctionPtr& each) { return !each || !each->is_bound(); });
  return scope;
}

}  // namespace

void Host::hold_links_down(const PciFunctionPtr& function, bool hold) {
  for (const PortNumber number : function->spec().port_numbers()) {
    const PortControl port(function, number);
    if (port.causes().in_reset != hold)
      port.set_causes([&](LinkCauses& causes) { causes.in_reset = hold; });
  }
}

void Host::begin_reset(const PciFunctionPtr& function, ResetKind kind) {
  world_.emit({event::ResetBegan{*function, kind}});
  if (kind == ResetKind::kGlobr) hold_links_down(function, true);
  function->attached_.with(
      [](PciFunction::Attached& now) { now.reset_took_device = !now.device.expired(); });
  if (!function->has_crashed()) function->driver->stop_rdma();
}

void Host::end_reset(const PciFunctionPtr& function, bool fails) {
  if (!fails) {
    hold_links_down(function, false);
    for (const PortNumber number : function->spec().port_numbers()) {
      function->change_port(number, [](Port& port, Time now) {
        for (auto& [name, error] : port.recurring) error.first.set_rate({}, now);
        return event::ErrorRatesEnded();
      });
    }
  }
  // An auxiliary driver's probe may fail, as when the device's name was taken meanwhile, and the
  // bus does not pass that on.
  const bool crashed = function->has_crashed();
  if (crashed && !fails) world_.emit({event::ProbeBegan{*function}});
  const bool worked = !fails &&
                      (crashed ? function->driver->probe() : function->driver->start_rdma()) &&
                      (function->device() || !function->attached_.get().reset_took_device);
  function->attached_.with([&](PciFunction::Attached& now) {
    now.reset_ticket = nullptr;
    now.crashed = crashed && !worked;
    now.reset = worked ? ResetState::kIdle : ResetState::kFailed;
  });
  world_.emit({event::ResetEnded{*function, worked}});
}

Status Host::check_reset(const PciFunctionPtr& function, ResetKind kind) const {
  if (!function->is_bound() || function->is_bridge())
    return failure(ENODEV, "{} has no driver", function->label());
  if (function->reset_state() == ResetState::kFailed) {
    return failure(EIO, "an earlier reset of {} failed: bind its driver anew", function->label());
  }
  for (const PciFunctionPtr& each : reset_scope(inventory_, function, kind)) {
    if (each->reset_state() == ResetState::kPending)
      return failure(EBUSY, "{} is being reset", each->label());
  }
  return {};
}

Status Host::request_reset(const PciFunctionPtr& function, const Reset& reset) {
  TRY(check_reset(function, reset.kind));
  const Agenda::Ticket ticket = Agenda::make_ticket();
  std::vector<PciFunctionPtr> members;
  for (const PciFunctionPtr& each : reset_scope(inventory_, function, reset.kind)) {
    each->attached_.with([&](PciFunction::Attached& now) {
      if (now.reset != ResetState::kIdle || !now.bound) return;
      now.reset = ResetState::kPending;
      now.reset_ticket = ticket;
      members.push_back(each);
    });
  }
  const auto for_each_member = [members, weak = std::weak_ptr(ticket)](const auto& step) {
    return [members, weak, step] {
      const Agenda::Ticket ours = weak.lock();
      for (const PciFunctionPtr& each : members) {
        if (ours && each->attached_.get().reset_ticket == ours) step(each);
      }
    };
  };
  const auto begin =
      for_each_member([this, reset](const PciFunctionPtr& each) { begin_reset(each, reset.kind); });
  const auto end =
      for_each_member([this, reset](const PciFunctionPtr& each) { end_reset(each, reset.fails); });
  const Time now = world_.clock.now();
  world_.agenda.add({.due = now, .run = begin, .ticket = ticket});
  world_.agenda.add({.due = now + reset.takes, .run = end, .ticket = ticket});
  return {};
}

Status Host::check_crash(const PciFunction& function) {
  if (!function.hosting_function().pci())
    return failure(EOPNOTSUPP, "{} is software, and has no firmware", function.label());
  if (!function.is_bound()) return failure(ENODEV, "{} has no driver", function.label());
  return {};
}

void Host::crash(const PciFunctionPtr& function) {
  for (const PciFunctionPtr& each : reset_scope(inventory_, function, ResetKind::kCorer)) {
    if (each->has_crashed()) continue;
    world_.emit({event::FirmwareCrashed{*each}});
    hold_links_down(each, true);
    each->driver->remove();
    each->attached_.with([](PciFunction::Attached& now) {
      now.crashed = true;
      now.reset = ResetState::kIdle;
      now.reset_ticket = nullptr;
    });
  }
}

}  // namespace hcafs::hw
