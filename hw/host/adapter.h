#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "hw/host/binding.h"
#include "hw/host/port.h"
#include "hw/host/resets.h"
#include "hw/sim/component.h"

namespace hcafs::hw {

class Bond;

enum class AdapterKind : std::uint8_t {
  // The adapter of a physical or a virtual PCI function.
  kFunction,
  // A driver such as rxe, which has no hardware.
  kSoftware,
  // The RDMA device and the master netdev over a card's functions. The first function hosts it.
  kBond,
  // A further RDMA device on the same function, such as an SMI device.
  kCompanion,
  kSubfunction
};

// Where an adapter is in its host.
struct Placement {
  AdapterKind kind = AdapterKind::kSoftware;
  // Only for kFunction.
  PciFunctionPtr function;
  // The adapter that hosts a bond, a companion or a subfunction.
  AdapterPtr parent;
  // The number of a subfunction's auxiliary device.
  std::uint32_t number = 0;
};

// Something that has ports, and that a driver can bind to. The RDMA device, the netdevs and the
// sensors are that driver's registrations, which come and go while the adapter stays.
class Adapter : public Component, public std::enable_shared_from_this<Adapter> {
 public:
  Adapter(Host& host, DeviceSpecPtr spec, Identity identity, Placement placement);

  [[nodiscard]] Host& host() const { return host_; }
  [[nodiscard]] World& world() const;
  [[nodiscard]] const DeviceSpec& spec() const { return *spec_; }
  [[nodiscard]] const DeviceSpecPtr& shared_spec() const { return spec_; }
  // The RDMA device's name while there is one, else the PCI address.
  [[nodiscard]] std::string label() const;
  [[nodiscard]] std::string fw_ver() const;
  // Sets it for the whole card. The adapter must have an underlying function.
  void set_firmware(const std::string& version) const;

  // The two identities differ only for a virtual function that has been given a GUID or a MAC.
  [[nodiscard]] const Identity& identity() const { return identity_; }
  [[nodiscard]] const Identity& factory_identity() const { return factory_identity_; }
  // Takes the GUIDs and the MAC of a virtual function's settings, as its driver does when it binds.
  void take_identity(const VfSettings& settings);

  [[nodiscard]] AdapterKind kind() const { return placement_.kind; }
  // Null unless the adapter has a PCI function of its own.
  [[nodiscard]] const PciFunctionPtr& function() const { return placement_.function; }
  [[nodiscard]] const AdapterPtr& parent() const { return placement_.parent; }
  // The adapter's own PCI function, or its parent's. Null for a software device.
  [[nodiscard]] const PciFunctionPtr& underlying_function() const {
    return parent() ? parent()->underlying_function() : function();
  }
  // Whether it has a PCI function with a PCI Express link, unlike a virtual function.
  [[nodiscard]] bool is_physical() const;
  // The adapter whose cables a virtual function, a subfunction or a companion uses. Else null.
  [[nodiscard]] AdapterPtr physical() const;
  // The adapters whose parent this is.
  [[nodiscard]] std::vector<AdapterPtr> hosted() const;
  void add_hosted(const AdapterPtr& adapter);
  // "mlx5_core.sf.2"
  [[nodiscard]] std::string subfunction_name() const;
  [[nodiscard]] std::uint32_t subfunction_number() const { return placement_.number; }

  // The bond that the adapter is a leg or the master of. Else null.
  [[nodiscard]] Bond* bond() const;
  // Whether the adapter is a function of a bonded card, and has not left the bond.
  [[nodiscard]] bool is_leg() const;
  // The bond's own adapter, while this one is a leg and the bond has a netdev. Else null.
  [[nodiscard]] AdapterPtr master() const;
  // For a bond's own adapter, the legs that have a netdev now. Else empty.
  [[nodiscard]] std::vector<AdapterPtr> legs() const;
  // Whether the adapter's driver should register an RDMA device now.
  [[nodiscard]] bool offers_rdma() const;
  // The adapter whose RDMA device uses this one's ports. That is the master for a leg of a bond
  // that is not split, and else this adapter.
  [[nodiscard]] AdapterPtr rdma_owner();
  // The RDMA devices that have the GIDs of this adapter's addresses. For a split bond, those are
  // the devices of its legs.
  [[nodiscard]] std::vector<DevicePtr> devices_with_addresses() const;

  [[nodiscard]] Port& port(PortNumber number) const {
    return *ports_.at(number - spec_->first_port());
  }
  [[nodiscard]] const std::vector<std::unique_ptr<Port>>& ports() const { return ports_; }
  // The meters of one port, or the sums over all ports.
  [[nodiscard]] Meters meters(std::optional<PortNumber> port) const;

  [[nodiscard]] Binding& binding() { return binding_; }
  [[nodiscard]] const Binding& binding() const { return binding_; }
  [[nodiscard]] Resets& resets() { return resets_; }
  [[nodiscard]] const Resets& resets() const { return resets_; }

  // Each of these is null while nothing is registered.
  [[nodiscard]] DevicePtr device() const { return device_.lock(); }
  [[nodiscard]] NetdevPtr netdev(PortNumber port) const;
  [[nodiscard]] SensorsPtr sensors() const { return sensors_.lock(); }
  [[nodiscard]] std::vector<NetdevPtr> netdevs() const;
  // The name that the RDMA device had when it last went away. It is empty until then.
  [[nodiscard]] const std::string& former_name() const { return former_name_; }

  // Drivers call these. `spec` is the adapter's own, or its variant for the protocol in use.
  Status register_device(DeviceSpecPtr spec);
  void unregister_device();
  // These two are for the ports with that link layer.
  Status register_netdevs(LinkLayer layer);
  void unregister_netdevs(LinkLayer layer);
  // These two do nothing for an adapter that has no sensors.
  void register_sensors();
  void unregister_sensors();

 private:
  Status register_netdev(PortNumber port);

  Host& host_;
  DeviceSpecPtr spec_;
  Identity factory_identity_;
  Identity identity_;
  Placement placement_;
  Time plugged_;
  std::vector<std::unique_ptr<Port>> ports_;
  std::vector<std::weak_ptr<Adapter>> hosted_;
  Resets resets_{*this};
  Binding binding_{*this};

  // The Inventory owns what is registered.
  std::weak_ptr<Device> device_;
  std::weak_ptr<Sensors> sensors_;
  // Each port that has ever had a netdev has an entry.
  std::map<PortNumber, std::weak_ptr<Netdev>> netdevs_;
  std::string former_name_;
};

// The hwmon chip that an adapter's driver has registered.
class Sensors : public Component {
 public:
  Sensors(AdapterPtr owner, std::uint32_t hwmon_number)
      : adapter(std::move(owner)), number(hwmon_number) {}

  [[nodiscard]] std::string name() const override { return "hwmon" + std::to_string(number); }

  const AdapterPtr adapter;
  const std::uint32_t number;
};

}  // namespace hcafs::hw
