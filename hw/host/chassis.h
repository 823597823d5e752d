#pragma once

#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "hw/host/adapter.h"
#include "hw/host/pci_slots.h"

namespace hcafs::hw {

// The hardware that is in a host, whether the kernel knows of it or not.
class Chassis {
 public:
  explicit Chassis(Host& host);

  // Keeps the names, addresses and GUIDs that `spec` states from devices that are plugged before
  // it.
  void reserve(const DeviceSpec& spec);
  // Whether the host's limits allow `count` more such adapters.
  [[nodiscard]] Status check_room(const DeviceSpec& spec, std::size_t count) const;

  // Plugs in a new card, or the next function of the card that `sibling` belongs to. A spec with
  // the address of an earlier function may also become a subfunction or a companion of that
  // function.
  Result<AdapterPtr> plug(const DeviceSpecPtr& spec, const Adapter* sibling = nullptr);
  Result<AdapterPtr> plug_vf(const PciFunctionPtr& physical, std::uint32_t index);
  // For a bond, a companion or a subfunction.
  Result<AdapterPtr> plug_hosted(const AdapterPtr& parent, AdapterKind kind,
                                 const DeviceSpecPtr& spec);
  // Takes the adapter out of the machine.
  void unplug(const AdapterPtr& adapter);

  // As pci_stop_and_remove_bus_device. The kernel forgets the function, and all functions behind
  // it, until a rescan.
  void remove(const PciFunctionPtr& function);
  void rescan();

  // Takes everything out. It parks if hardware is left at `deadline`.
  Status empty(RealTime deadline);

 private:
  // What a port was plugged into when it was removed. A rescan does not repair a cable.
  struct Connection {
    LinkState cable;
    Rate rate;
    ModuleState module;
  };

  // One adapter's hardware. Its serial number counts the adapters that were plugged before it.
  struct Installed {
    DeviceSpecPtr spec;
    Identity identity;
    AdapterKind kind = AdapterKind::kSoftware;
    std::optional<PciLocation> location;
    // The serial numbers of its parent, and of the adapters that it hosts.
    std::optional<std::uint64_t> parent;
    std::vector<std::uint64_t> hosted;
    std::uint32_t subfunction_number = 0;
    // Null while it is removed.
    AdapterPtr adapter;
    std::vector<Connection> connections;
  };

  Result<AdapterPtr> install(Installed installed);
  void uninstall(std::uint64_t serial);
  // Lets the kernel find the hardware, and bind its driver.
  Status discover(std::uint64_t serial, bool is_first);
  void make_adapter(Installed& installed);
  void forget(const AdapterPtr& adapter);

  Host& host_;
  IdentitySource identities_;
  PciSlots slots_;
  std::map<std::uint64_t, Installed> installed_;
  std::unordered_map<const Adapter*, std::uint64_t> serial_of_;
  std::uint64_t next_serial_ = 0;
  std::size_t ports_ = 0;
};

}  // namespace hcafs::hw
