#include "hw/host/pci_bus.h"

#include "hw/host/host.h"
#include "hw/host/pci_function.h"

namespace hcafs::hw {

PciBus::Parent PciBus::parent_of(const PciFunction& function) {
  if (function.bridge()) return {false, function.bridge()->address()};
  return {true, {function.address().domain, function.address().bus, 0}};
}

PciFunctionPtr PciBus::find(PciAddress address) const {
  const auto found = functions_.find(address);
  return found != functions_.end() ? found->second : nullptr;
}

std::vector<PciFunctionPtr> PciBus::functions() const {
  std::vector<PciFunctionPtr> all;
  all.reserve(functions_.size());
  for (const auto& [address, function] : functions_) all.push_back(function);
  return all;
}

std::vector<PciFunctionPtr> PciBus::children_of(const Parent& parent) const {
  std::vector<PciFunctionPtr> children;
  for (auto entry = by_parent_.lower_bound({parent, {}});
       entry != by_parent_.end() && entry->first.first == parent; ++entry)
    children.push_back(entry->second);
  return children;
}

std::vector<PciAddress> PciBus::roots() const {
  std::vector<PciAddress> found;
  for (auto entry = by_parent_.lower_bound({{true, {}}, {}}); entry != by_parent_.end(); ++entry) {
    const PciAddress root = entry->first.first.second;
    if (found.empty() || found.back() != root) found.push_back(root);
  }
  return found;
}

void PciBus::add(const PciFunctionPtr& function) {
  functions_.emplace(function->address(), function);
  by_parent_.emplace(std::pair(parent_of(*function), function->address()), function);
  drivers_.insert(function->spec().driver);
  host_.emit({event::FunctionChanged{*function, event::Action::kAdd}});
}

void PciBus::remove(const PciFunctionPtr& function) {
  function->mark_gone();
  functions_.erase(function->address());
  by_parent_.erase({parent_of(*function), function->address()});
  host_.emit({event::FunctionChanged{*function, event::Action::kRemove}});
}

void PciBus::load_driver(const std::string& name) {
  if (drivers_.insert(name).second) host_.emit({event::DriverLoaded()});
}

}  // namespace hcafs::hw
