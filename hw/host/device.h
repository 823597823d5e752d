#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "hw/counters/counter_group.h"
#include "hw/dump/key.h"
#include "hw/host/meter_baseline.h"
#include "hw/host/pci_function.h"
#include "hw/queues/resources.h"

namespace hcafs::hw {

// What `rdma statistic` can set on a port.
struct CounterModes {
  // The enabled optional counters, each with the count that its source had when it was enabled.
  using Optional = std::map<std::string, std::uint64_t, std::less<>>;

  // enum rdma_nl_counter_mask; 0 while automatic binding is off.
  std::uint32_t auto_mask = 0;
  Optional optional;
};

// An RDMA device as the kernel registers it. A reset makes a new one on the same PciFunction.
class Device : public Component {
 public:
  // Numbers that the host gave it.
  struct Numbers {
    // As RDMA netlink knows it. It grows with every registration.
    std::uint32_t index = 0;
    // The N of uverbsN.
    std::optional<std::uint32_t> verbs;
    // By port, the N of umadN and issmN.
    std::map<PortNumber, std::uint32_t> mad;
  };

  // Only the first device on a function has the stated start values.
  Device(PciFunctionPtr function, DeviceSpecPtr spec, std::string name, Numbers numbers,
         bool is_first);

  [[nodiscard]] const PciFunctionPtr& function() const { return function_; }
  // The function's own, or its variant for the protocol in use.
  [[nodiscard]] const DeviceSpec& spec() const { return *spec_; }
  [[nodiscard]] const Numbers& numbers() const { return numbers_; }
  [[nodiscard]] std::string name() const override { return name_.get(); }
  [[nodiscard]] std::string device_name() const override { return name(); }

  [[nodiscard]] std::string node_desc() const { return node_desc_.get(); }
  // Keeps 64 bytes at most, and nothing from a NUL on.
  Status set_node_desc(std::string_view text);

  // ib_device.use_cq_dim. Nothing while it has its driver's default.
  [[nodiscard]] std::optional<bool> adaptive_moderation() const {
    return adaptive_moderation_.get();
  }
  void set_adaptive_moderation(bool is_on);

  [[nodiscard]] CounterModes counter_modes(PortNumber port) const;
  void set_auto_counter_mode(PortNumber port, std::uint32_t mask);
  void set_optional_counters(PortNumber port, CounterModes::Optional enabled);

  // What the topology states at `path` below a port, or below the device itself; or null.
  [[nodiscard]] const FileSpec* stated_file(std::optional<PortNumber> port,
                                            const std::string& path) const;

  // The port count of ibv_query_device, which has 8 bits.
  [[nodiscard]] std::uint8_t phys_port_cnt() const;
  // What RDMA netlink reports, which is the last port's number; 0 on a kernel without it.
  [[nodiscard]] std::uint32_t netlink_port_count() const;
  [[nodiscard]] std::uint32_t phys_port_cnt_ex() const;

  // Nothing for an empty slot. The entry's netdev is filled in.
  [[nodiscard]] std::optional<GidEntry> gid(PortNumber port, std::uint32_t slot) const;
  [[nodiscard]] std::uint16_t pkey(PortNumber port, std::uint32_t slot) const;

  // A counter directory of a port, or of the device itself; null if it has none of that name.
  [[nodiscard]] CounterGroupPtr counters(std::optional<PortNumber> port,
                                         std::string_view directory);
  // Since the device was registered.
  [[nodiscard]] Meters meters(std::optional<PortNumber> port) const {
    return baseline_->read(port);
  }
  // Its queues; null for a device with no resource dump.
  [[nodiscard]] ResourcesPtr resources();
  // Each needs a device that has queues.
  Result<std::vector<std::uint32_t>> create_qps(const Resources::NewQps& request);
  Status destroy_qp(std::uint32_t qpn);
  [[nodiscard]] DumpNodeState& dump_node() { return dump_node_; }

  // Makes the next read ask the hardware: in the directories of one port and the device's own, or
  // in all.
  void expire_caches(std::optional<PortNumber> port = std::nullopt);

 private:
  // It keeps names unique, so it alone renames.
  friend class Inventory;

  // Made on first use: most are never read.
  struct Groups {
    std::map<std::pair<std::optional<PortNumber>, std::string>, CounterGroupPtr> made;
    // Whose values from registration have been expired.
    std::set<std::optional<PortNumber>> expired;
    bool all_expired = false;
  };

  [[nodiscard]] CounterGroupPtr make_group(std::optional<PortNumber> port,
                                           std::string_view directory, CounterSetPtr set) const;

  PciFunctionPtr function_;
  DeviceSpecPtr spec_;
  Numbers numbers_;
  Time registered_;
  bool is_first_;
  std::shared_ptr<const MeterBaseline> baseline_;
  Guarded<std::string> name_;
  Guarded<std::string> node_desc_;
  Guarded<std::optional<bool>> adaptive_moderation_;
  Guarded<std::map<PortNumber, CounterModes>> counter_modes_;
  Guarded<Groups, Rank::kHost> groups_;
  Guarded<ResourcesPtr, Rank::kHost> resources_;
  DumpNodeState dump_node_;
};

// One port of a registered device.
struct DevicePort {
  DevicePtr device;
  PortNumber number = 0;

  [[nodiscard]] const PortSpec& spec() const { return device->spec().port(number); }
  [[nodiscard]] Transport transport() const { return device->spec().transport(number); }
  [[nodiscard]] PortStatus status() const { return device->function()->status(number); }
};

}  // namespace hcafs::hw
