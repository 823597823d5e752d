#include "hw/host/driver.h"
#include "hw/host/host.h"
#include "hw/host/port_control.h"

namespace hcafs::hw {
namespace {

using ResetState = Function::ResetState;

// One function's part in a reset.
struct Victim {
  FunctionPtr function;
  std::uint64_t unbinds = 0;
  std::vector<std::pair<PortNumber, Link>> dropped_links;

  // Unbinding the driver calls the reset off.
  [[nodiscard]] bool is_still_concerned() const {
    return function->attached.get().unbinds == unbinds;
  }
};

// The bound functions that a reset hits, each physical one before its virtual ones.
std::vector<FunctionPtr> reset_scope(const Inventory& inventory, const FunctionPtr& function,
                                     ResetKind kind) {
  std::vector<FunctionPtr> physical = {function};
  if (const auto& place = function->pci(); place && kind != ResetKind::kPfr) {
    PciAddress address = place->physical ? place->physical->pci().value().address : place->address;
    physical.clear();
    for (unsigned index = 0; index < 8; ++index) {
      address.devfn = static_cast<std::uint8_t>((address.devfn & 0xf8U) | index);
      const FunctionPtr sibling = inventory.function(address);
      if (sibling && sibling->driver && !sibling->pci().value().physical)
        physical.push_back(sibling);
    }
  }
  std::vector<FunctionPtr> scope;
  for (const FunctionPtr& each : physical) {
    scope.push_back(each);
    for (const PciAddress vf : each->attached.get().vfs) scope.push_back(inventory.function(vf));
  }
  std::erase_if(scope, [](const FunctionPtr& each) { return !each || !each->is_bound(); });
  return scope;
}

void begin_reset(Victim& victim, ResetKind kind) {
  Function& function = *victim.function;
  function.world().journal.record(function.label(),
                                  fmt::format("reset {}", word_for(kResetKinds, kind)));
  for (PortNumber port = function.spec().first_port(); port < function.spec().end_port(); ++port) {
    const Link link = function.status(port).link;
    if (kind != ResetKind::kGlobr || link <= Link::kDown) continue;
    victim.dropped_links.emplace_back(port, link);
    PortControl(victim.function, port).set_link(Link::kDown);
  }
  function.driver->stop_rdma();
}

void end_reset(const Victim& victim, bool fails) {
  Function& function = *victim.function;
  if (!fails) {
    for (const auto& [port, link] : victim.dropped_links)
      PortControl(victim.function, port).set_link(link);
    for (PortNumber number = function.spec().first_port(); number < function.spec().end_port();
         ++number) {
      function.with_port(number, [](Port& port, Time now) {
        for (auto& [name, event] : port.recurring) event.first.set_rate({}, now);
      });
    }
  }
  const bool worked = !fails && function.driver->start_rdma();
  function.attached.with([&](Function::Attached& now) {
    now.reset = worked ? ResetState::kIdle : ResetState::kFailed;
  });
  ++function.world().layout;
  function.world().journal.record(function.label(), worked ? "reset done" : "reset failed");
}

}  // namespace

Status Host::check_reset(const FunctionPtr& function, ResetKind kind) const {
  if (!function->is_bound() || !function->driver)
    return failure(ENODEV, "{} has no driver", function->label());
  if (function->attached.get().reset == ResetState::kFailed) {
    return failure(EIO, "an earlier reset of {} failed: bind its driver anew", function->label());
  }
  for (const FunctionPtr& each : reset_scope(inventory_, function, kind)) {
    if (each->attached.get().reset == ResetState::kPending)
      return failure(EBUSY, "{} is being reset", each->label());
  }
  return {};
}

Status Host::request_reset(const FunctionPtr& function, const Reset& reset) {
  TRY(check_reset(function, reset.kind));
  const auto victims = std::make_shared<std::vector<Victim>>();
  for (const FunctionPtr& each : reset_scope(inventory_, function, reset.kind)) {
    each->attached.with([&](Function::Attached& now) {
      if (now.reset != ResetState::kIdle || !now.bound) return;
      now.reset = ResetState::kPending;
      victims->push_back({each, now.unbinds});
    });
  }
  const auto begin = [this, victims, kind = reset.kind] {
    for (Victim& victim : *victims) {
      if (victim.is_still_concerned()) begin_reset(victim, kind);
    }
    ++world_.layout;
  };
  const auto end = [victims, fails = reset.fails] {
    for (const Victim& victim : *victims) {
      if (victim.is_still_concerned()) end_reset(victim, fails);
    }
  };
  const Time now = world_.clock.now();
  world_.agenda.add({.due = now, .run = begin});
  world_.agenda.add({.due = now + reset.takes, .run = end});
  return {};
}

}  // namespace hcafs::hw
