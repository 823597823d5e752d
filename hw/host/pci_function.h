#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "hw/base/component.h"
#include "hw/host/port.h"
#include "hw/host/vf_settings.h"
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
  // Nothing while it runs the firmware that it came with.
  std::optional<std::string> firmware;
  // Its bond, the legs by devfn, and the one in use where only one is.
  std::weak_ptr<PciFunction> bond;
  std::map<std::uint8_t, std::weak_ptr<PciFunction>> legs;
  std::weak_ptr<PciFunction> active_leg;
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

enum class Role : std::uint8_t {
  kOwn,
  // The RDMA device and the master netdev over a card's functions. It stands on the first.
  kBond,
  // A further RDMA device on the same function, such as an SMI device.
  kCompanion,
  kSubfunction,
  // An IPoIB interface in another partition.
  kChild
};

// Where something stands that has ports, but no PCI function of its own.
struct Hosting {
  Role role = Role::kOwn;
  PciFunctionPtr parent;
  // Of a child or a companion: the parent's port.
  PortNumber port = 1;
  // Of a subfunction: that of its auxiliary device.
  std::uint32_t number = 0;
  // Of a child: it was made through create_child, and not netlink.
  bool is_legacy = false;
};

// A piece of hardware: a PCI function, a bridge, something hosted on a function, or the stand-in
// under a software device. It owns the ports. The RDMA device and the netdevs are registrations on
// top of it that come and go.
class PciFunction : public Component, public std::enable_shared_from_this<PciFunction> {
 public:
  enum class ResetState : std::uint8_t { kIdle, kPending, kFailed };

  PciFunction(World& world, DeviceSpecPtr spec, Identity identity,
              std::optional<PciLocation> location, Hosting hosting = {});
  ~PciFunction() override;

  [[nodiscard]] World& world() const { return world_; }
  [[nodiscard]] const DeviceSpec& spec() const { return *spec_; }
  [[nodiscard]] const DeviceSpecPtr& shared_spec() const { return spec_; }
  // What it came with. The next two heed what a virtual function was given since.
  [[nodiscard]] const Identity& identity() const { return identity_; }
  [[nodiscard]] Guid node_guid() const;
  [[nodiscard]] PortIdentity port_identity(PortNumber port) const;
  [[nodiscard]] std::string fw_ver() const;
  [[nodiscard]] const Hosting& hosting() const { return hosting_; }
  [[nodiscard]] Role role() const { return hosting_.role; }
  [[nodiscard]] bool is_bridge() const { return driver == nullptr; }
  // Itself, or the function that hosts it.
  [[nodiscard]] const PciFunction& hosting_function() const {
    return hosting_.parent ? hosting_.parent->hosting_function() : *this;
  }
  // Nothing for what is hosted, and under a software device.
  [[nodiscard]] const std::optional<PciLocation>& pci() const { return location_; }
  // What it shares with the other functions of its card. Not for a software device.
  [[nodiscard]] Guarded<Card>& card() const { return *hosting_function().pci().value().card; }
  // Null unless this is a virtual function.
  [[nodiscard]] PciFunctionPtr physical() const {
    return location_ ? location_->physical : nullptr;
  }
  // The port that this one stands on, and whose rate it follows. Null if there is none.
  [[nodiscard]] std::pair<PciFunctionPtr, PortNumber> parent_port(PortNumber port) const;
  // The port whose link state this one follows: the parent port, or the bond if that is a leg.
  [[nodiscard]] std::pair<PciFunctionPtr, PortNumber> followed(PortNumber port) const;
  [[nodiscard]] std::vector<PciFunctionPtr> hosted() const;
  // Of a leg that is enslaved: its bond. Else null.
  [[nodiscard]] PciFunctionPtr master() const;
  // Of a bond: those that have a netdev now, and the one in use if only one can be.
  [[nodiscard]] std::vector<PciFunctionPtr> legs() const;
  [[nodiscard]] PciFunctionPtr active_leg() const;
  // Whether it is on the PCI bus with a link of its own, unlike a virtual function.
  [[nodiscard]] bool is_physical() const {
    return location_ && (spec_->ports.empty() || spec_->pci.value().generation != 0);
  }
  // The RDMA device's name while there is one, else the PCI address.
  [[nodiscard]] std::string label() const;
  [[nodiscard]] std::string label(PortNumber port) const;
  // "mlx5_core.sf.2"
  [[nodiscard]] std::string subfunction_name() const;
  // From this function's routing id to that of its first virtual function.
  [[nodiscard]] std::uint32_t vf_offset() const;

  [[nodiscard]] DevicePtr device() const;
  [[nodiscard]] NetdevPtr netdev(PortNumber port) const;
  [[nodiscard]] std::vector<NetdevPtr> netdevs() const;
  // Whether its own driver has it, as a bridge's always does.
  [[nodiscard]] bool is_bound() const;
  // That driver, or one such as vfio-pci that only holds it; empty for none.
  [[nodiscard]] std::string bound_driver() const;
  [[nodiscard]] bool has_driver() const { return is_bound() || !bound_driver().empty(); }
  [[nodiscard]] std::string driver_override() const {
    return attached_.with([](const Attached& now) { return now.driver_override; });
  }
  [[nodiscard]] bool autoprobes_vfs() const {
    return attached_.with([](const Attached& now) { return now.autoprobes_vfs; });
  }
  [[nodiscard]] VfSettings vf_settings() const {
    return attached_.with([](const Attached& now) { return now.vf_settings; });
  }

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

  // Calls `use(port)` under the lock.
  template <typename Use>
  auto with_port(PortNumber port, Use&& use) const {
    return ports_.with([&](const std::vector<Port>& ports) {
      return std::forward<Use>(use)(ports.at(port - spec_->first_port()));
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
    std::vector<std::weak_ptr<PciFunction>> hosted;
    std::string driver_override;
    // A driver that holds the function and registers nothing.
    std::string stub_driver;
    bool autoprobes_vfs = true;
    // As they are now, and as they were when the driver last bound.
    VfSettings vf_settings;
    VfSettings vf_settings_at_bind;
  };

  [[nodiscard]] std::vector<Port> make_ports() const;
  [[nodiscard]] VfSettings vf_settings_at_bind() const;

  Guarded<Attached> attached_;
  World& world_;
  DeviceSpecPtr spec_;
  Identity identity_;
  std::optional<PciLocation> location_;
  Hosting hosting_;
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

}  // namespace hcafs::hw
