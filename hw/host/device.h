#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "hw/counters/counter_group.h"
#include "hw/dump/key.h"
#include "hw/host/adapter.h"
#include "hw/host/meter_baseline.h"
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

// An RDMA device as the kernel registers it. A reset makes a new one on the same Adapter.
class Device : public Component {
 public:
  // The numbers that the Inventory gave the device.
  struct Numbers {
    // As RDMA netlink knows it. It grows with every registration.
    std::uint32_t index = 0;
    // The N of uverbsN.
    std::optional<std::uint32_t> verbs;
    // By port, the N of umadN and issmN.
    std::map<PortNumber, std::uint32_t> mad;
  };

  // Only an adapter's first device has the start values that the topology states.
  Device(AdapterPtr adapter, DeviceSpecPtr spec, std::string name, Numbers numbers);

  [[nodiscard]] const AdapterPtr& adapter() const { return adapter_; }
  // The adapter's own spec, or its variant for the protocol in use.
  [[nodiscard]] const DeviceSpec& spec() const { return *spec_; }
  [[nodiscard]] const Numbers& numbers() const { return numbers_; }
  [[nodiscard]] std::string name() const override { return name_; }
  Status rename(const std::string& name);
  [[nodiscard]] std::string device_name() const override { return name(); }
  [[nodiscard]] std::string_view host_name() const override;

  [[nodiscard]] std::string node_desc() const { return node_desc_; }
  // Keeps 64 bytes at most, and nothing from a NUL on.
  Status set_node_desc(std::string_view text);

  // ib_device.use_cq_dim. It is nullopt while the driver's default applies.
  [[nodiscard]] std::optional<bool> adaptive_moderation() const { return adaptive_moderation_; }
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

  // Returns nullopt for an empty slot. The entry's netdev is filled in.
  [[nodiscard]] std::optional<GidEntry> gid(PortNumber port, std::uint32_t slot) const;
  [[nodiscard]] std::uint16_t pkey(PortNumber port, std::uint32_t slot) const;

  // A counter directory of a port, or of the device itself; null if it has none of that name.
  [[nodiscard]] CounterGroupPtr counters(std::optional<PortNumber> port,
                                         std::string_view directory);
  // These count from the registration of the device.
  [[nodiscard]] Meters meters(std::optional<PortNumber> port) const { return baseline_.read(port); }
  // Its queues; null for a device with no resource dump.
  [[nodiscard]] ResourcesPtr resources();
  // What verbs programs have made on it.
  [[nodiscard]] const ProgramObjectsPtr& programs();
  // Returns a number that no queue pair of either kind has.
  std::uint32_t take_program_qpn();
  // Puts the asynchronous event of that failure, if it has one, into the resource dump.
  void note_program_failure(std::uint32_t qpn, const std::optional<QpFailure>& failure);
  // These two need a device that has queues.
  Result<std::vector<std::uint32_t>> create_qps(const Resources::NewQps& request);
  Status destroy_qp(std::uint32_t qpn);
  [[nodiscard]] DumpNodeState& dump_node() { return dump_node_; }

  // Makes the next read of each directory ask the hardware.
  void expire_caches();
  // Calls CounterGroup::show_change on the directories of the port, and on the device's own.
  void show_change(PortNumber port);

 private:
  // Made on first use: most are never read.
  struct Groups {
    std::map<std::pair<std::optional<PortNumber>, std::string>, CounterGroupPtr> made;
    // The ports that have changed, even if their groups are not made yet.
    std::set<std::optional<PortNumber>> changed;
    bool all_expired = false;
  };

  [[nodiscard]] CounterGroupPtr make_group(std::optional<PortNumber> port,
                                           std::string_view directory, CounterSetPtr set) const;

  AdapterPtr adapter_;
  DeviceSpecPtr spec_;
  Numbers numbers_;
  Time registered_;
  bool is_first_;
  MeterBaseline baseline_;
  std::string name_;
  std::string node_desc_;
  std::optional<bool> adaptive_moderation_;
  std::map<PortNumber, CounterModes> counter_modes_;
  Groups groups_;
  ResourcesPtr resources_;
  ProgramObjectsPtr programs_;
  DumpNodeState dump_node_;
};

// One port of a registered device.
struct DevicePort {
  DevicePtr device;
  PortNumber number = 0;

  [[nodiscard]] const PortSpec& spec() const { return device->spec().port(number); }
  [[nodiscard]] Transport transport() const { return device->spec().transport(number); }
  [[nodiscard]] Port& port() const { return device->adapter()->port(number); }
  [[nodiscard]] PortStatus status() const { return port().status(); }
  [[nodiscard]] const GidTable& gids() const { return port().upper().gids(); }
};

}  // namespace hcafs::hw
