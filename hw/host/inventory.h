#pragma once

#include <map>
#include <set>
#include <vector>

#include "hw/host/device.h"
#include "hw/host/names.h"
#include "hw/host/netdev.h"

namespace hcafs::hw {

// The kernel's lists: what is registered, under which name and number. Any thread may look; only
// the Host and its drivers make changes, each of which emits an event.
class Inventory {
 public:
  explicit Inventory(World& world) : world_(world) {}

  // In the order of registration.
  [[nodiscard]] std::vector<DevicePtr> devices() const;
  [[nodiscard]] DevicePtr device(std::string_view name) const;
  [[nodiscard]] DevicePtr indexed_device(std::uint32_t index) const;
  [[nodiscard]] DevicePtr verbs_device(std::uint32_t number) const;
  [[nodiscard]] std::optional<DevicePort> mad_port(std::uint32_t number) const;
  // The names that drivers have in /dev, such as hfi1_0. A rename of the device leaves them alone.
  [[nodiscard]] std::vector<std::string> driver_nodes() const;
  [[nodiscard]] DevicePtr driver_node(std::string_view name) const;

  // In the order of their indexes.
  [[nodiscard]] std::vector<NetdevPtr> netdevs() const;
  [[nodiscard]] NetdevPtr netdev(std::string_view name) const;
  [[nodiscard]] NetdevPtr indexed_netdev(std::uint32_t ifindex) const;
  [[nodiscard]] SensorsPtr sensors(std::uint32_t number) const;

  // PCI functions and bridges, by address.
  [[nodiscard]] std::vector<PciFunctionPtr> functions() const;
  [[nodiscard]] PciFunctionPtr function(PciAddress address) const;
  // Those with no PCI address: what is hosted, and those under software devices.
  [[nodiscard]] std::vector<PciFunctionPtr> software_functions() const;
  // All functions that have ports: those on the PCI bus, then the others.
  [[nodiscard]] std::vector<PciFunctionPtr> adapters() const;
  // Root buses, each as the address of its slot 0.
  [[nodiscard]] std::vector<PciAddress> roots() const;

  [[nodiscard]] std::vector<PciFunctionPtr> on_root(PciAddress root) const;
  [[nodiscard]] std::vector<PciFunctionPtr> behind(PciAddress bridge) const;
  // A driver stays registered after its last function has gone.
  [[nodiscard]] std::vector<std::string> pci_drivers() const;
  // Likewise the RDMA drivers, and "ipoib" and "bonding" once they have had a netdev.
  [[nodiscard]] std::vector<std::string> rdma_drivers() const;

  // Keeps patterns off the names that `spec` states, until the reservations end.
  void reserve_names(const DeviceSpec& spec);
  void end_reservations();
  // Whether the names that `spec` states are free.
  [[nodiscard]] Status check_names(const DeviceSpec& spec) const;

  // Once all has gone: forgets the drivers, and gives out indexes from the start.
  void start_over() { state_.set({}); }

  void add_pci_driver(const std::string& name);
  void add_function(const PciFunctionPtr& function);
  void remove_function(const PciFunctionPtr& function);
  Status register_device(const PciFunctionPtr& function, DeviceSpecPtr spec);
  void unregister_device(PciFunction& function);
  Status rename(const DevicePtr& device, const std::string& name);
  Status rename(const NetdevPtr& netdev, const std::string& name);
  // Those of the ports with that link layer.
  Status register_netdevs(const PciFunctionPtr& function, LinkLayer layer);
  void unregister_netdevs(PciFunction& function, LinkLayer layer);
  // Each does nothing for a function that has none.
  void register_sensors(const PciFunctionPtr& function);
  void unregister_sensors(PciFunction& function);

 private:
  // What a function hangs from: a root bus, or else a bridge.
  using Parent = std::pair<bool, PciAddress>;

  struct State {
    Names<Device> devices;
    std::map<std::uint32_t, DevicePtr> by_index;
    std::map<std::uint32_t, DevicePtr> by_verbs;
    std::map<std::uint32_t, DevicePort> by_mad;
    Names<Device> driver_nodes;
    // By the device's index.
    std::map<std::uint32_t, std::string> driver_node_of;
    NumberPool verbs_numbers;
    NumberPool mad_numbers;
    std::uint32_t registrations = 0;
    Names<Netdev> netdevs;
    std::map<std::uint32_t, NetdevPtr> by_ifindex;
    std::uint32_t netdev_registrations = 0;
    std::map<std::uint32_t, SensorsPtr> sensors;
    NumberPool sensor_numbers;
    std::map<PciAddress, PciFunctionPtr> functions;
    std::vector<PciFunctionPtr> software_functions;
    std::map<Parent, std::set<PciAddress>> children;
    std::set<std::string> pci_drivers;
    std::set<std::string> rdma_drivers;
  };

  static void add_driver_node(State& state, const DevicePtr& device, const std::string& name);
  Status register_netdev(const PciFunctionPtr& function, PortNumber port);
  static Parent parent_of(const PciLocation& location);
  [[nodiscard]] std::vector<PciFunctionPtr> children_of(const Parent& parent) const;

  World& world_;
  Guarded<State, Rank::kHost> state_;
};

}  // namespace hcafs::hw
