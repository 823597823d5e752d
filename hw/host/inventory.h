#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "hw/host/device.h"
#include "hw/host/names.h"
#include "hw/host/netdev.h"
#include "hw/util/numbers.h"

namespace hcafs::hw {

// The kernel's lists of what is registered, under which name and number. Whoever adds, removes or
// renames something here also emits the event.
class Inventory {
 public:
  explicit Inventory(const Machine& machine) : machine_(machine) {}

  // In the order of registration.
  [[nodiscard]] std::vector<DevicePtr> devices() const;
  [[nodiscard]] DevicePtr device(std::string_view name) const { return now_.devices.find(name); }
  [[nodiscard]] DevicePtr indexed_device(std::uint32_t index) const;
  [[nodiscard]] DevicePtr verbs_device(std::uint32_t number) const;
  [[nodiscard]] std::optional<DevicePort> mad_port(std::uint32_t number) const;
  // The names that drivers have in /dev, such as hfi1_0. A rename of the device leaves them alone.
  [[nodiscard]] std::vector<std::string> driver_nodes() const;
  [[nodiscard]] DevicePtr driver_node(std::string_view name) const {
    return now_.driver_nodes.find(name);
  }

  // In the order of their indexes.
  [[nodiscard]] std::vector<NetdevPtr> netdevs() const;
  [[nodiscard]] std::vector<NetdevPtr> ipoib_children() const;
  [[nodiscard]] std::size_t ipoib_child_count() const { return now_.ipoib_children.size(); }
  [[nodiscard]] NetdevPtr netdev(std::string_view name) const { return now_.netdevs.find(name); }
  [[nodiscard]] NetdevPtr indexed_netdev(std::uint32_t ifindex) const;
  // Every name that a netdev has ever had, even before `start_over`. Programs may still hold such a
  // name, so a request for it must never reach a real link.
  [[nodiscard]] const std::set<std::string, std::less<>>& used_netdev_names() const {
    return used_netdev_names_;
  }
  [[nodiscard]] bool has_used_netdev_name(std::string_view name) const {
    return used_netdev_names_.contains(name);
  }

  [[nodiscard]] SensorsPtr sensors(std::uint32_t number) const;
  // Software devices and hosted adapters. The PciBus leads to the others.
  [[nodiscard]] const std::vector<AdapterPtr>& adapters_without_function() const {
    return now_.adapters_without_function;
  }
  // The kernel modules that netdevs have needed, and the RDMA drivers that have had an adapter.
  [[nodiscard]] const std::set<std::string>& netdev_modules() const { return now_.netdev_modules; }
  [[nodiscard]] const std::set<std::string>& rdma_drivers() const { return now_.rdma_drivers; }

  // Keeps patterns such as mlx5_%d off the names that `spec` states, until the reservations end.
  void reserve_names(const DeviceSpec& spec);
  void end_reservations();
  // Whether the names that `spec` states are free.
  [[nodiscard]] Status check_names(const DeviceSpec& spec) const;
  // Forgets the drivers, and gives out indexes from the start. Nothing may be registered.
  void start_over() { now_ = {}; }

  // Each removal also marks the component as gone.
  void add_adapter(const AdapterPtr& adapter);
  void remove_adapter(const AdapterPtr& adapter);
  Result<DevicePtr> add_device(const AdapterPtr& adapter, DeviceSpecPtr spec);
  void remove_device(Device& device);
  Status rename_device(const std::string& former, const std::string& name) {
    return now_.devices.rename(former, name);
  }
  // `pattern` is a name, or a name with %d.
  Result<NetdevPtr> add_netdev(const std::string& pattern,
                               const std::function<NetdevPtr(const NetdevNaming&)>& make);
  void remove_netdev(Netdev& netdev);
  Status rename_netdev(const std::string& former, const std::string& name);
  SensorsPtr add_sensors(const AdapterPtr& adapter);
  void remove_sensors(Sensors& sensors);

 private:
  struct Lists {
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
    std::map<std::uint32_t, NetdevPtr> ipoib_children;
    std::uint32_t netdev_registrations = 0;

    std::map<std::uint32_t, SensorsPtr> sensors;
    NumberPool sensor_numbers;
    std::vector<AdapterPtr> adapters_without_function;
    std::set<std::string> rdma_drivers;
    std::set<std::string> netdev_modules;
  };

  void add_driver_node(const DevicePtr& device);

  const Machine& machine_;
  Lists now_;
  std::set<std::string, std::less<>> used_netdev_names_;
};

}  // namespace hcafs::hw
