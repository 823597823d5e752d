#include "hw/host/driver.h"
#include "hw/host/host.h"
#include "hw/host/port_control.h"

namespace hcafs::hw {
namespace {

using ResetState = PciFunction::ResetState;

// One function's part in a reset.
struct ResetMember {
  PciFunctionPtr function;
  std::uint64_t unbinds = 0;
  std::vector<std::pair<PortNumber, LinkState>> dropped_links;

  // Unbinding the driver calls the reset off.
  [[nodiscard]] bool is_still_concerned() const {
    return function->attached.get().unbinds == unbinds;
  }
};

// The bound functions that a reset hits, each physical one before its virtual ones.
std::vector<PciFunctionPtr> reset_scope(const Inventory& inventory, const PciFunctionPtr& function,
                                        ResetKind kind) {
  std::vector<PciFunctionPtr> physical = {function};
  if (const auto& location = function->pci(); location && kind != ResetKind::kPfr) {
    PciAddress address =
        location->physical ? location->physical->pci().value().address : location->address;
    physical.clear();
    for (unsigned index = 0; index < 8; ++index) {
      address.devfn = static_cast<std::uint8_t>((address.devfn & 0xf8U) | index);
      const PciFunctionPtr sibling = inventory.function(address);
      if (sibling && sibling->driver && !sibling->pci().value().physical)
        physical.push_back(sibling);
    }
  }
  std::vector<PciFunctionPtr> scope;
  for (const PciFunctionPtr& each : physical) {
    scope.push_back(each);
    for (const PciAddress vf : each->attached.get().vfs) scope.push_back(inventory.function(vf));
  }
  std::erase_if(scope, [](const PciFunctionPtr& each) { return !each || !each->is_bound(); });
  return scope;
}

void begin_reset(ResetMember& member, ResetKind kind) {
  PciFunction& function = *member.function;
  function.world().journal.record(function.label(),
                                  fmt::format("reset {}", word_for(kResetKinds, kind)));
  for (PortNumber port = function.spec().first_port(); port < function.spec().end_port(); ++port) {
    const LinkState link = function.status(port).link;
    if (kind != ResetKind::kGlobr || link <= LinkState::kDown) continue;
    member.dropped_links.emplace_back(port, link);
    PortControl(member.function, port).set_link(LinkState::kDown);
  }
  function.driver->stop_rdma();
}

void end_reset(const ResetMember& member, bool fails) {
  PciFunction& function = *member.function;
  if (!fails) {
    for (const auto& [port, link] : member.dropped_links)
      PortControl(member.function, port).set_link(link);
    for (PortNumber number = function.spec().first_port(); number < function.spec().end_port();
         ++number) {
      function.with_port(number, [](Port& port, Time now) {
        for (auto& [name, event] : port.recurring) event.first.set_rate({}, now);
      });
    }
  }
  const bool worked = !fails && function.driver->start_rdma();
  function.attached.with([&](PciFunction::Attached& now) {
    now.reset = worked ? ResetState::kIdle : ResetState::kFailed;
  });
  ++function.world().generation;
  function.world().journal.record(function.label(), worked ? "reset done" : "reset failed");
}

}  // namespace

Status Host::check_reset(const PciFunctionPtr& function, ResetKind kind) const {
  if (!function->is_bound() || !function->driver)
    return failure(ENODEV, "{} has no driver", function->label());
  if (function->attached.get().reset == ResetState::kFailed) {
    return failure(EIO, "an earlier reset of {} failed: bind its driver anew", function->label());
  }
  for (const PciFunctionPtr& each : reset_scope(inventory_, function, kind)) {
    if (each->attached.get().reset == ResetState::kPending)
      return failure(EBUSY, "{} is being reset", each->label());
  }
  return {};
}

Status Host::request_reset(const PciFunctionPtr& function, const Reset& reset) {
  TRY(check_reset(function, reset.kind));
  const auto members = std::make_shared<std::vector<ResetMember>>();
  for (const PciFunctionPtr& each : reset_scope(inventory_, function, reset.kind)) {
    each->attached.with([&](PciFunction::Attached& now) {
      if (now.reset != ResetState::kIdle || !now.bound) return;
      now.reset = ResetState::kPending;
      members->push_back({each, now.unbinds});
    });
  }
  const auto begin = [this, members, kind = reset.kind] {
    for (ResetMember& member : *members) {
      if (member.is_still_concerned()) begin_reset(member, kind);
    }
    ++world_.generation;
  };
  const auto end = [members, fails = reset.fails] {
    for (const ResetMember& member : *members) {
      if (member.is_still_concerned()) end_reset(member, fails);
    }
  };
  const Time now = world_.clock.now();
  world_.agenda.add({.due = now, .run = begin});
  world_.agenda.add({.due = now + reset.takes, .run = end});
  return {};
}

}  // namespace hcafs::hw
