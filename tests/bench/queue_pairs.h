#pragma once

#include <cstddef>

namespace hcafs::test {

// These are verbs programs, which must run under hcafs. They use the first two devices, which must
// be InfiniBand devices.

// Creates `count` RC queue pairs, half of them on each device, and connects them in pairs. Sends
// one message on each queue pair and waits for it, and then destroys them all. Prints the
// milliseconds of the whole, and then those of each of the four steps.
void time_queue_pairs(std::size_t count);

// Opens `count` contexts, and sends a message on a queue pair of each. Then prints "idle", and
// sleeps until a signal comes.
void hold_idle_contexts(std::size_t count);

}  // namespace hcafs::test
