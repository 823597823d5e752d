#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "hw/base/component.h"
#include "hw/host/port.h"
#include "hw/host/world.h"

namespace hcafs::hw {

class Device;
class Driver;
class PciFunction;
class Netdev;
class Sensors;
using DevicePtr = std::shared_ptr<Device>;
using PciFunctionPtr = std::shared_ptr<PciFunction>;
using NetdevPtr = std::shared_ptr<Netdev>;

using SensorsPtr = std::shared_ptr<Sensors>;

// In degrees Celsius.
constexpr int kCriticalTemperature = 105;

// What the functions of one card share. It outlasts a removal and a rescan.
struct Card {
  // Where its PCI Express link has trained lower than both ends allow.
  PcieLink trained;
  // In degrees Celsius: now, and the highest since the history was reset.
  int temperature = 50;
  int highest_temperature = 50;
};
using CardPtr = std::shared_ptr<Guarded<Card>>;

// Where a function sits on the PCI bus.
struct PciLocation {
  PciAddress address;
  // Null on a root bus.
  PciFunctionPtr bridge;
  // Null unless this is a virtual function.
  PciFunctionPtr physical;
  CardPtr card;
  // Of a bridge: the bus right behind it.
  std::uint8_t secondary_bus = 0;
};

// A piece of hardware: a PCI function, a bridge, or the stand-in under a software device. It owns
// the ports. The RDMA device and the netdevs are registrations on top of it that come and go.
class PciFunction : public Component {
 public:
  enum class ResetState : std::uint8_t { kIdle, kPending, kFailed };

  PciFunction(World& world, DeviceSpecPtr spec, Identity identity,
              std::optional<PciLocation> location);
  ~PciFunction() override;

  [[nodiscard]] World& world() const { return world_; }
  [[nodiscard]] const DeviceSpec& spec() const { return *spec_; }
  [[nodiscard]] const DeviceSpecPtr& shared_spec() const { return spec_; }
  [[nodiscard]] const Identity& identity() const { return identity_; }
  [[nodiscard]] const PortIdentity& port_identity(PortNumber port) const;
  // Nothing under a software device.
  [[nodiscard]] const std::optional<PciLocation>& pci() const { return location_; }
  // Null unless this is a virtual function.
  [[nodiscard]] PciFunctionPtr physical() const {
    return location_ ? location_->physical : nullptr;
  }
  // Whether it is on the PCI bus with a link of its own, unlike a virtual function.
  [[nodiscard]] bool is_physical() const {
    return location_ && (spec_->ports.empty() || spec_->pci.value().generation != 0);
  }
  // The RDMA device's name while there is one, else the PCI address.
  [[nodiscard]] std::string label() const;
  [[nodiscard]] std::string label(PortNumber port) const;
  // From this function's routing id to that of its first virtual function.
  [[nodiscard]] std::uint32_t vf_offset() const;

  [[nodiscard]] DevicePtr device() const;
  [[nodiscard]] NetdevPtr netdev(PortNumber port) const;
  [[nodiscard]] std::vector<NetdevPtr> netdevs() const;
  // A bridge always is.
  [[nodiscard]] bool is_bound() const;

  // The name that its RDMA device had when it last went away.
  [[nodiscard]] std::string former_name() const;
  [[nodiscard]] std::vector<PciAddress> vfs() const;
  [[nodiscard]] ResetState reset_state() const;
  // Its firmware has died, so the driver is bound but has registered nothing.
  [[nodiscard]] bool has_crashed() const;
  // Null unless its driver has a hwmon chip.
  [[nodiscard]] SensorsPtr sensors() const;
  [[nodiscard]] AerCounts aer_counts() const;
  // The first CPU of its NUMA node, and the one after the last.
  [[nodiscard]] std::pair<std::uint32_t, std::uint32_t> local_cpus() const;
  // The interrupt number of its first MSI-X vector.
  [[nodiscard]] std::uint32_t first_irq() const;

  // Calls `use(port, now)` under the lock, where no change can come between the two.
  template <typename Use>
  auto with_port(PortNumber port, Use&& use) const {
    return ports_.with([&](const std::vector<Port>& ports) {
      return std::forward<Use>(use)(ports.at(port - spec_->first_port()), world_.clock.now());
    });
  }
  // The only way to change a port. `edit(port, now)` must return the PortEvent that says what it
  // did, which is emitted once the lock is free. False if that is event::Unchanged.
  bool change_port(PortNumber port, const std::function<PortEvent(Port&, Time)>& edit);

  [[nodiscard]] PortStatus status(PortNumber port) const;
  // Of one port, or of all together.
  [[nodiscard]] Meters meters(std::optional<PortNumber> port) const;

  // Set once, before the function is on any list. Null for a bridge.
  std::unique_ptr<Driver> driver;

 private:
  // These two emit the events for what they attach and detach.
  friend class Host;
  friend class Inventory;

  // What hangs off the function now.
  struct Attached {
    bool bound = false;
    ResetState reset = ResetState::kIdle;
    // Of the reset that is under way. Unbinding the driver drops it, which calls the reset off.
    Agenda::Ticket reset_ticket;
    // Whether that reset took an RDMA device away.
    bool reset_took_device = false;
    bool crashed = false;
    AerCounts aer;
    std::weak_ptr<Sensors> sensors;
    std::weak_ptr<Device> device;
    // Empty until an RDMA device has gone. Only the first has the stated start values.
    std::string former_name;
    // By port, less the first port's number.
    std::vector<std::weak_ptr<Netdev>> netdevs;
    // The ports that have had a netdev. Only the first has the stated statistics.
    std::set<PortNumber> had_netdev;
    std::vector<PciAddress> vfs;
  };

  [[nodiscard]] std::vector<Port> make_ports() const;

  Guarded<Attached> attached_;
  World& world_;
  DeviceSpecPtr spec_;
  Identity identity_;
  std::optional<PciLocation> location_;
  Time plugged_;
  Guarded<std::vector<Port>, Rank::kFunction> ports_;
};

// The hwmon chip that a function's driver has registered.
class Sensors : public Component {
 public:
  Sensors(PciFunctionPtr owner, std::uint32_t hwmon_number)
      : function(std::move(owner)), number(hwmon_number) {}
  [[nodiscard]] std::string name() const override { return "hwmon" + std::to_string(number); }

  const PciFunctionPtr function;
  const std::uint32_t number;
};

// A function's meters, counted from the moment that this was made.
class MeterBaseline {
 public:
  explicit MeterBaseline(PciFunctionPtr function, std::optional<PortNumber> only = std::nullopt);
  [[nodiscard]] Meters read(std::optional<PortNumber> port) const;

 private:
  PciFunctionPtr function_;
  // Those that were not all zero.
  std::map<std::optional<PortNumber>, Meters> starts_;
};

}  // namespace hcafs::hw
