#include "hw/fabric/subnet_manager.h"

#include "hw/host/port_control.h"

namespace hcafs::hw {
namespace {

// What a subnet manager's sweep does: it configures each port that it can reach.
void sweep(Host& host) {
  for (const PciFunctionPtr& function : host.inventory().adapters()) {
    for (PortNumber port = function->spec().first_port(); port < function->spec().end_port();
         ++port)
      PortControl(function, port).settle();
  }
}

}  // namespace

void set_subnet_manager_running(Host& host, bool running) {
  const bool was_running = host.world().subnet_manager.with(
      [&](SubnetManager& manager) { return std::exchange(manager.running, running); });
  if (was_running == running) return;
  host.world().emit({event::SubnetManagerChanged{running}});
  sweep(host);
}

void move_subnet_manager(Host& host, Lid lid) {
  host.world().subnet_manager.with([&](SubnetManager& manager) { manager.lid = lid; });
  sweep(host);
}

}  // namespace hcafs::hw
