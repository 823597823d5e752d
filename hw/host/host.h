#pragma once

#include <span>
#include <vector>

#include "hw/host/auxiliary_bus.h"
#include "hw/host/chassis.h"
#include "hw/host/driver.h"
#include "hw/host/inventory.h"
#include "hw/host/pci_bus.h"
#include "hw/host/world.h"

namespace hcafs::hw {

// /dev/zero, which stands in for each uverbs node where a supervisor answers verbs.
constexpr DeviceNumber kStandInDev = {1, 5};

// What `rdma system set` changes.
struct CoreSettings {
  // ib_devices_shared_netns.
  bool shares_devices = true;
  bool privileged_qkey = false;
};

// Makes the changes that follow inside a host from one of its events.
void react_to(const Event& event);

// One simulated machine. It only holds its parts together, and each part owns its state.
class Host {
 public:
  Host(World& world, HostSpec spec, DriverTable drivers);
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;

  [[nodiscard]] World& world() const { return world_; }
  [[nodiscard]] const HostSpec& spec() const { return spec_; }
  [[nodiscard]] DriverTable drivers() const { return drivers_; }
  [[nodiscard]] Chassis& chassis() { return chassis_; }
  [[nodiscard]] PciBus& pci_bus() { return pci_bus_; }
  [[nodiscard]] AuxiliaryBus& auxiliary_bus() { return auxiliary_bus_; }
  [[nodiscard]] Inventory& inventory() { return inventory_; }
  // The adapters of the PCI functions by address, and then the others in the order they came.
  [[nodiscard]] std::vector<AdapterPtr> adapters() const;

  // These subscribers get the events of this host only.
  [[nodiscard]] Subscription subscribe(Subscriber subscriber) {
    return subscribers_.add(std::move(subscriber));
  }
  void emit(Event event) {
    event.host = this;
    world_.emit(event, journal_, subscribers_);
  }
  // The lines of the mount's `events`.
  [[nodiscard]] Journal& journal() { return journal_; }

  [[nodiscard]] const CoreSettings& core_settings() const { return core_settings_; }
  void set_core_settings(const CoreSettings& settings);

  // Takes all hardware out, and forgets what has happened. It parks if hardware is left at
  // `deadline`, and the next call goes on from there.
  Status start_over(RealTime deadline);

  [[nodiscard]] bool has_stand_ins() const { return supervisors > 0; }
  // How many supervisors answer for this host.
  unsigned supervisors = 0;
  // The threads that have opened rdma_cm, and to which no supervisor has given a channel since.
  std::set<pid_t> recent_cm_openers;
  // Whether programs can reach verbs and netlink, or will be able to.
  bool supervised;

 private:
  World& world_;
  HostSpec spec_;
  DriverTable drivers_;
  CoreSettings core_settings_;
  Journal journal_{world_.clock};
  Subscribers subscribers_;
  Subscription reactions_;
  PciBus pci_bus_{*this};
  AuxiliaryBus auxiliary_bus_{[this](const Event& event) { emit(event); }};
  Inventory inventory_{spec_.machine};
  Chassis chassis_{*this};
};

}  // namespace hcafs::hw
