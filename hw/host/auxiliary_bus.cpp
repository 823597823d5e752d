#include "hw/host/auxiliary_bus.h"

namespace hcafs::hw {

AuxiliaryDevice::AuxiliaryDevice(std::string kind, std::uint32_t number, PciAddress parent,
                                 AuxiliaryDriver driver)
    : kind_(std::move(kind)),
      name_(fmt::format("{}.{}", kind_, number)),
      parent_(parent),
      driver_name_(driver.name),
      driver_(std::move(driver)) {}

Status AuxiliaryDevice::probe() {
  return driver_.with([&](AuxiliaryDriver& driver) -> Status {
    if (is_gone()) return failure(ENODEV, "{} is gone", name_);
    if (bound_) return failure(EBUSY, "{} has a driver already", name_);
    TRY(driver.probe());
    bound_ = true;
    return {};
  });
}

Status AuxiliaryDevice::release() {
  return driver_.with([&](AuxiliaryDriver& driver) -> Status {
    if (!bound_) return failure(ENODEV, "{} has no driver", name_);
    driver.remove();
    bound_ = false;
    return {};
  });
}

bool AuxiliaryDevice::deliver(const AuxiliaryEvent& event) {
  return driver_.with([&](AuxiliaryDriver& driver) {
    if (!bound_ || !driver.handle) return false;
    driver.handle(event);
    return true;
  });
}

std::uint32_t AuxiliaryBus::take_number(const std::string& pool, std::uint32_t first) {
  return pools_.try_emplace(pool, first).first->second.take();
}

void AuxiliaryBus::give_back(const std::string& pool, std::uint32_t number) {
  pools_.at(pool).give_back(number);
}

std::size_t AuxiliaryBus::numbers_in_use() const {
  std::size_t count = 0;
  for (const auto& [name, pool] : pools_) count += pool.in_use();
  return count;
}

Status AuxiliaryBus::add(const AuxiliaryDevicePtr& device) {
  if (!by_name_.emplace(device->name(), device).second)
    return failure(EEXIST, "{} exists already", device->name());
  by_parent_.emplace(device->parent(), device);
  drivers_.insert(device->driver_name());
  emit_({event::AuxiliaryChanged{*device, event::Action::kAdd}});
  static_cast<void>(bind(*device));
  return {};
}

Status AuxiliaryBus::bind(AuxiliaryDevice& device) {
  TRY(device.probe());
  emit_({event::AuxiliaryChanged{device, event::Action::kBind}});
  return {};
}

Status AuxiliaryBus::unbind(AuxiliaryDevice& device) {
  TRY(device.release());
  emit_({event::AuxiliaryChanged{device, event::Action::kUnbind}});
  return {};
}

void AuxiliaryBus::remove(const AuxiliaryDevicePtr& device) {
  device->mark_gone();
  static_cast<void>(unbind(*device));
  by_name_.erase(device->name());
  const auto [first, last] = by_parent_.equal_range(device->parent());
  by_parent_.erase(
      std::find_if(first, last, [&](const auto& entry) { return entry.second == device; }));
  emit_({event::AuxiliaryChanged{*device, event::Action::kRemove}});
}

AuxiliaryDevicePtr AuxiliaryBus::find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : found->second;
}

std::vector<AuxiliaryDevicePtr> AuxiliaryBus::devices() const {
  std::vector<AuxiliaryDevicePtr> all;
  all.reserve(by_name_.size());
  for (const auto& [name, device] : by_name_) all.push_back(device);
  return all;
}

std::vector<AuxiliaryDevicePtr> AuxiliaryBus::children_of(PciAddress parent) const {
  std::vector<AuxiliaryDevicePtr> children;
  for (auto [entry, last] = by_parent_.equal_range(parent); entry != last; ++entry)
    children.push_back(entry->second);
  return children;
}

}  // namespace hcafs::hw
