#include "hw/host/world.h"

#include "hw/host/event_lines.h"

namespace hcafs::hw {

void World::emit(const Event& event) {
  if (event.is<event::FunctionChanged, event::AuxiliaryChanged, event::VfCountChanged,
               event::DriverStep, event::DeviceAdded, event::DeviceRemoved, event::DeviceRenamed,
               event::NetdevAdded, event::NetdevRemoved, event::NetdevRenamed,
               event::CoreSettingsChanged>())
    ++generation_;
  write_event_line(journal_, event);
  gate.parking().request_retry();
  for (const Subscriber& subscriber : subscribers_) subscriber(event);
}

void World::set_core_settings(const CoreSettings& settings) {
  core_settings_.set(settings);
  emit({event::CoreSettingsChanged{settings.shares_devices, settings.privileged_qkey}});
}

}  // namespace hcafs::hw
