#include "hw/host/binding.h"

#include "hw/host/adapter.h"
#include "hw/host/host.h"
#include "hw/host/pci_function.h"

namespace hcafs::hw {
namespace {

std::unique_ptr<Driver> make_driver(Adapter& adapter) {
  if (adapter.kind() == AdapterKind::kSubfunction) return make_subfunction_driver(adapter);
  for (const auto& [name, make] : adapter.host().drivers()) {
    if (adapter.function() && adapter.function()->spec().driver == name) return make(adapter);
  }
  return make_plain_driver(adapter);
}

}  // namespace

Binding::Binding(Adapter& adapter) : adapter_(adapter), driver_(make_driver(adapter)) {}

std::string Binding::driver_name() const {
  return is_bound_ && adapter_.spec().pci ? adapter_.spec().pci->driver : stub_driver_;
}

void Binding::announce(event::Action action) const {
  if (adapter_.function())
    return adapter_.host().emit({event::FunctionChanged{*adapter_.function(), action}});
  adapter_.host().emit({event::AdapterChanged{adapter_, action}});
}

Status Binding::check_bind() const {
  if (adapter_.is_gone()) return failure(ENODEV, "{} is gone", adapter_.label());
  if (has_driver()) return failure(EBUSY, "{} has a driver already", adapter_.label());
  if (adapter_.function() && adapter_.function()->matching_driver().empty())
    return failure(ENODEV,
                   "no driver matches {}: see its driver_override, and sriov_drivers_autoprobe",
                   adapter_.label());
  return {};
}

Status Binding::bind() {
  TRY(check_bind());
  const PciFunctionPtr& function = adapter_.function();
  if (function && is_stub_driver(function->matching_driver())) {
    stub_driver_ = function->matching_driver();
    announce(event::Action::kBind);
    return {};
  }

  // An unfinished reset may have left the links down.
  adapter_.resets().hold_links_down(false);
  if (function && function->physical()) adapter_.take_identity(function->vf_settings());
  adapter_.host().emit({event::ProbeBegan{adapter_}});
  TRY(driver_->probe());
  adapter_.register_sensors();
  is_bound_ = true;
  announce(event::Action::kBind);
  // A hosted adapter stays unbound if another device has taken its name in the meantime.
  for (const AdapterPtr& each : adapter_.hosted()) static_cast<void>(each->binding().bind());
  return {};
}

Status Binding::check_unbind() const {
  return has_driver() ? Status() : failure(ENODEV, "{} has no driver", adapter_.label());
}

Status Binding::unbind() {
  TRY(check_unbind());
  if (adapter_.function()) adapter_.function()->sriov().remove_vfs();
  for (const AdapterPtr& each : adapter_.hosted()) {
    if (each->kind() == AdapterKind::kSubfunction) {
      adapter_.host().chassis().unplug(each);
    } else {
      static_cast<void>(each->binding().unbind());
    }
  }
  if (is_bound_ && !adapter_.resets().has_crashed()) driver_->remove();
  adapter_.unregister_sensors();
  is_bound_ = false;
  stub_driver_.clear();
  adapter_.resets().forget();
  announce(event::Action::kUnbind);
  return {};
}

}  // namespace hcafs::hw
