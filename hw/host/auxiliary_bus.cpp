#include "hw/host/auxiliary_bus.h"

namespace hcafs::hw {

AuxiliaryDevice::AuxiliaryDevice(std::string kind, std::uint32_t number, PciAddress parent,
                                 AuxiliaryDriver driver)
    : kind_(std::move(kind)),
      name_(fmt::format("{}.{}", kind_, number)),
      parent_(parent),
      driver_name_(driver.name),
      driver_(std::move(driver)) {}

Status AuxiliaryDevice::bind() {
  return driver_.with([&](AuxiliaryDriver& driver) -> Status {
    if (is_gone()) return failure(ENODEV, "{} is gone", name_);
    if (bound_) return failure(EBUSY, "{} has a driver already", name_);
    TRY(driver.probe());
    bound_ = true;
    return {};
  });
}

Status AuxiliaryDevice::unbind() {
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
  return state_.with(
      [&](State& state) { return state.pools.try_emplace(pool, first).first->second.take(); });
}

void AuxiliaryBus::give_back(const std::string& pool, std::uint32_t number) {
  state_.with([&](State& state) { state.pools.at(pool).give_back(number); });
}

std::size_t AuxiliaryBus::numbers_in_use() const {
  return state_.with([](const State& state) {
    std::size_t count = 0;
    for (const auto& [name, pool] : state.pools) count += pool.in_use();
    return count;
  });
}

Status AuxiliaryBus::add(const AuxiliaryDevicePtr& device) {
  TRY(state_.with([&](State& state) -> Status {
    if (!state.by_name.emplace(device->name(), device).second) {
      return failure(EEXIST, "{} exists already", device->name());
    }
    state.by_parent[device->parent()].push_back(device);
    state.drivers.insert(device->driver_name());
    return {};
  }));
  emit_({event::AuxiliaryChanged{*device, event::Action::kAdd}});
  static_cast<void>(bind(*device));
  return {};
}

Status AuxiliaryBus::bind(AuxiliaryDevice& device) {
  TRY(device.bind());
  emit_({event::AuxiliaryChanged{device, event::Action::kBind}});
  return {};
}

Status AuxiliaryBus::unbind(AuxiliaryDevice& device) {
  TRY(device.unbind());
  emit_({event::AuxiliaryChanged{device, event::Action::kUnbind}});
  return {};
}

void AuxiliaryBus::remove(const AuxiliaryDevicePtr& device) {
  device->mark_gone();
  static_cast<void>(unbind(*device));
  state_.with([&](State& state) {
    state.by_name.erase(device->name());
    auto& siblings = state.by_parent[device->parent()];
    std::erase(siblings, device);
    if (siblings.empty()) state.by_parent.erase(device->parent());
  });
  emit_({event::AuxiliaryChanged{*device, event::Action::kRemove}});
}

AuxiliaryDevicePtr AuxiliaryBus::find(std::string_view name) const {
  return state_.with([&](const State& state) {
    const auto found = state.by_name.find(name);
    return found == state.by_name.end() ? nullptr : found->second;
  });
}

std::vector<AuxiliaryDevicePtr> AuxiliaryBus::devices() const {
  return state_.with([](const State& state) {
    std::vector<AuxiliaryDevicePtr> all;
    all.reserve(state.by_name.size());
    for (const auto& [name, device] : state.by_name) all.push_back(device);
    return all;
  });
}

std::vector<AuxiliaryDevicePtr> AuxiliaryBus::children_of(PciAddress parent) const {
  return state_.with([&](const State& state) {
    const auto found = state.by_parent.find(parent);
    return found == state.by_parent.end() ? std::vector<AuxiliaryDevicePtr>() : found->second;
  });
}

std::vector<std::string> AuxiliaryBus::drivers() const {
  return state_.with(
      [](const State& state) { return std::vector(state.drivers.begin(), state.drivers.end()); });
}

}  // namespace hcafs::hw
