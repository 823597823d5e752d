#pragma once

#include <mutex>
#include <string>

#include "hw/counters/counter_group.h"
#include "hw/host/pci_function.h"

namespace hcafs::hw {

// The network interface of a port: IPoIB or Ethernet.
class Netdev : public Component {
 public:
  Netdev(PciFunctionPtr function, PortNumber port, std::string name, std::uint32_t ifindex);

  [[nodiscard]] const PciFunctionPtr& function() const { return function_; }
  [[nodiscard]] PortNumber port() const { return port_; }
  [[nodiscard]] const PortSpec& spec() const { return function_->spec().port(port_); }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::uint32_t ifindex() const { return ifindex_; }
  [[nodiscard]] bool is_ipoib() const { return spec().link_layer == LinkLayer::kInfiniBand; }

  [[nodiscard]] PortStatus status() const { return function_->status(port_); }
  [[nodiscard]] bool is_administratively_up() const {
    return is_ipoib() || status().link != LinkState::kDisabled;
  }
  [[nodiscard]] bool has_carrier() const { return status().link == LinkState::kUp; }
  // Since the netdev was registered.
  [[nodiscard]] Meters meters() const { return baseline_->read(port_); }
  [[nodiscard]] CounterGroupPtr statistics();

  Status set_mtu(std::uint64_t mtu);

 private:
  PciFunctionPtr function_;
  PortNumber port_;
  std::string name_;
  std::uint32_t ifindex_;
  bool is_first_;
  std::shared_ptr<const MeterBaseline> baseline_;
  Guarded<CounterGroupPtr> statistics_;
};

// The files of a netdev's statistics directory, all starting at 0.
const CounterSetPtr& netdev_statistics();

}  // namespace hcafs::hw
