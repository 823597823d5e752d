#pragma once

#include <string>
#include <vector>

#include "hw/host/events.h"
#include "hw/host/host.h"

namespace hcafs::fs {

// The uevents that the driver core would send for an event of the model, in order. Each is a
// datagram that lacks only its SEQNUM.
std::vector<std::string> uevents_for(hw::Host& host, const hw::Event& event);

}  // namespace hcafs::fs
