#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "hw/host/pointers.h"
#include "hw/util/ids.h"

namespace hcafs::hw {

// The PCI functions and drivers that a host's kernel knows.
class PciBus {
 public:
  explicit PciBus(Host& host) : host_(host) {}

  // Null if there is no function at that address.
  [[nodiscard]] PciFunctionPtr find(PciAddress address) const;
  // These list functions in the order of their addresses. They include bridges.
  [[nodiscard]] std::vector<PciFunctionPtr> functions() const;
  [[nodiscard]] std::vector<PciFunctionPtr> on_root(PciAddress root) const {
    return children_of({true, root});
  }
  [[nodiscard]] std::vector<PciFunctionPtr> behind(PciAddress bridge) const {
    return children_of({false, bridge});
  }
  // The root buses, each as the address of its slot 0.
  [[nodiscard]] std::vector<PciAddress> roots() const;
  // A driver stays registered after its last function has gone.
  [[nodiscard]] std::vector<std::string> drivers() const {
    return {drivers_.begin(), drivers_.end()};
  }

  void add(const PciFunctionPtr& function);
  void remove(const PciFunctionPtr& function);
  void load_driver(const std::string& name);
  void forget_drivers() { drivers_.clear(); }

 private:
  // A root bus if the flag is set, and else a bridge.
  using Parent = std::pair<bool, PciAddress>;

  static Parent parent_of(const PciFunction& function);
  [[nodiscard]] std::vector<PciFunctionPtr> children_of(const Parent& parent) const;

  Host& host_;
  std::map<PciAddress, PciFunctionPtr> functions_;
  std::map<std::pair<Parent, PciAddress>, PciFunctionPtr> by_parent_;
  std::set<std::string> drivers_;
};

}  // namespace hcafs::hw
