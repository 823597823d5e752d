#pragma once

#include "hw/host/events.h"
#include "hw/sim/journal.h"

namespace hcafs::hw {

// Adds the event's line of the mount's `events`, if it has one. Users' programs parse these lines,
// so their text never changes.
void write_event_line(Journal& journal, const Event& event);

}  // namespace hcafs::hw
