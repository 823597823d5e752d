#pragma once

#include <string>
#include <vector>

#include "hw/host/device.h"
#include "hw/host/events.h"

namespace hcafs::fs {

// What ibv_get_async_event gets for an event of the model.
struct VerbsEvents {
  hw::DevicePtr device;
  // Each is a struct ib_uverbs_async_event_desc.
  std::vector<std::string> records;
  // Its contexts get no more after these.
  bool are_last = false;
};

// Has an element for each device that gets any events.
std::vector<VerbsEvents> verbs_events_for(const hw::Event& event);

}  // namespace hcafs::fs
