#pragma once

#include "hw/host/host.h"

namespace hcafs::hw {

// Each is called under the host's change lock.

// While none runs, ports that are ACTIVE stay so, and those that train stop at INIT.
void set_subnet_manager_running(Host& host, bool running);

// As when another one takes over. A port learns of it once it is ARMED under a running one.
void move_subnet_manager(Host& host, Lid lid);

}  // namespace hcafs::hw
