#include "hw/host/host.h"

namespace hcafs::hw {

// As pci_match_device and pci_device_can_probe.
std::string Host::matching_driver(const PciFunction& function) {
  const std::string& own = function.spec().pci.value().driver;
  const std::string wanted = function.driver_override();
  if (!wanted.empty()) return wanted == own || is_stub_driver(wanted) ? wanted : "";
  return function.physical() && !function.physical()->autoprobes_vfs() ? "" : own;
}

void Host::set_driver_override(PciFunction& function, const std::string& driver) {
  function.attached_.with([&](PciFunction::Attached& now) { now.driver_override = driver; });
  if (!is_stub_driver(driver)) return;
  inventory_.add_pci_driver(driver);
  world_.emit({event::DriverLoaded()});
}

Status Host::check_bind(const PciFunction& function) {
  if (function.is_gone()) return failure(ENODEV, "{} is gone", function.label());
  if (function.has_driver()) return failure(EBUSY, "{} has a driver already", function.label());
  if (function.pci() && matching_driver(function).empty())
    return failure(ENODEV,
                   "no driver matches {}: see its driver_override, and sriov_drivers_autoprobe",
                   function.label());
  return {};
}

Status Host::bind(const PciFunctionPtr& function) {
  TRY(check_bind(*function));
  if (const std::string driver = function->pci() ? matching_driver(*function) : "";
      is_stub_driver(driver)) {
    function->attached_.with([&](PciFunction::Attached& now) { now.stub_driver = driver; });
    world_.emit({event::FunctionChanged{*function, event::Action::kBind}});
    return {};
  }
  // Probing calls off what an unfinished reset left behind.
  hold_links_down(function, false);
  if (function->physical()) apply_vf_identity(function);
  world_.emit({event::ProbeBegan{*function}});
  TRY(function->driver->probe());
  inventory_.register_sensors(function);
  function->attached_.with([](PciFunction::Attached& now) { now.bound = true; });
  world_.emit({event::FunctionChanged{*function, event::Action::kBind}});
  // One whose name was taken meanwhile stays away, and the function works all the same.
  for (const PciFunctionPtr& each : function->hosted()) static_cast<void>(bind(each));
  return {};
}

Status Host::check_unbind(const PciFunction& function) {
  if (!function.has_driver()) return failure(ENODEV, "{} has no driver", function.label());
  if (function.is_bridge()) return failure(EBUSY, "a bridge keeps its driver");
  return {};
}

Status Host::unbind(const PciFunctionPtr& function) {
  TRY(check_unbind(*function));
  remove_vfs(function);
  for (const PciFunctionPtr& each : function->hosted()) {
    if (each->role() == Role::kBond || each->role() == Role::kCompanion) {
      static_cast<void>(unbind(each));
    } else {
      unplug(each);
    }
  }
  if (function->is_bound() && !function->has_crashed()) function->driver->remove();
  inventory_.unregister_sensors(*function);
  function->attached_.with([](PciFunction::Attached& now) {
    now.bound = now.crashed = false;
    now.stub_driver.clear();
    now.reset = PciFunction::ResetState::kIdle;
    now.reset_ticket = nullptr;
  });
  world_.emit({event::FunctionChanged{*function, event::Action::kUnbind}});
  return {};
}

}  // namespace hcafs::hw
