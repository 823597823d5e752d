#pragma once

#include <optional>

#include "hw/host/host.h"

namespace hcafs::mount {

// libibverbs opens nothing but a character device, which FUSE cannot serve, and providers map pages
// of it. This mounts /dev/zero on each /dev/infiniband/uverbsN that lacks it. Only for where a
// supervisor answers: /dev/zero alone would swallow commands, and clients would print zeros.
// While a fault is about to fail the next open, our own node is uncovered to take that open.
void place_stand_ins(hw::Host& host);

// The device whose stand-in a thread has open; null if that device has gone. Nothing if the
// descriptor is no stand-in.
std::optional<hw::DevicePtr> device_behind(hw::Host& host, pid_t thread, int descriptor);

}  // namespace hcafs::mount
