#include "hw/host/world.h"

#include "hw/host/event_lines.h"

namespace hcafs::hw {

void World::emit(const Event& event) {
  if (event.is<event::FunctionChanged, event::AuxiliaryChanged, event::VfCountChanged,
               event::DriverStep, event::DriverLoaded, event::SensorsChanged, event::DeviceAdded,
               event::DeviceRemoved, event::DeviceRenamed, event::NetdevAdded, event::NetdevRemoved,
               event::NetdevRenamed, event::CoreSettingsChanged>())
    ++generation_;
  write_event_line(journal_, event);
  gate.parking().request_retry();
  for (const auto& each : subscribers_) {
    if (const Subscription subscriber = each.lock()) (*subscriber)(event);
  }
}

World::Subscription World::subscribe(Subscriber subscriber) {
  std::erase_if(subscribers_, [](const auto& each) { return each.expired(); });
  auto subscription = std::make_shared<const Subscriber>(std::move(subscriber));
  subscribers_.push_back(subscription);
  return subscription;
}

void World::set_core_settings(const CoreSettings& settings) {
  core_settings_.set(settings);
  emit({event::CoreSettingsChanged{settings.shares_devices, settings.privileged_qkey}});
}

void World::start_over() {
  gate.faults().clear_all();
  agenda.clear();
  clock.start_over();
  subnet_manager.set({});
  core_settings_.set({});
  journal_.clear();
  ++generation_;
}

}  // namespace hcafs::hw
