#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "hw/base/component.h"
#include "hw/base/guarded.h"
#include "hw/base/ids.h"
#include "hw/base/numbers.h"
#include "hw/base/result.h"
#include "hw/host/events.h"

namespace hcafs::hw {

// What a PCI driver tells the driver of its auxiliary device.
struct AuxiliaryEvent {
  enum Type : std::uint8_t { kMtuChanged, kBeforeTcChange, kAfterTcChange, kCriticalError };
  Type type = kMtuChanged;
  // The interrupt cause, and the engine's own error register, of a critical error.
  std::uint32_t cause = 0;
  std::uint32_t engine_error = 0;
};

// The driver of one auxiliary device. It is called under that device's lock.
struct AuxiliaryDriver {
  std::string name;
  std::function<Status()> probe;
  std::function<void()> remove;
  std::function<void(const AuxiliaryEvent&)> handle;
};

class AuxiliaryDevice : public Component {
 public:
  // `kind` is a name such as ice.roce, without the number.
  AuxiliaryDevice(std::string kind, std::uint32_t number, PciAddress parent,
                  AuxiliaryDriver driver);

  [[nodiscard]] const std::string& kind() const { return kind_; }
  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] PciAddress parent() const { return parent_; }
  [[nodiscard]] const std::string& driver_name() const { return driver_name_; }
  [[nodiscard]] bool is_bound() const { return bound_; }

  // False if no driver took the event.
  bool deliver(const AuxiliaryEvent& event);

 private:
  friend class AuxiliaryBus;

  Status bind();
  Status unbind();

  std::string kind_;
  std::string name_;
  PciAddress parent_;
  std::string driver_name_;
  // Written under the lock; readers of sysfs must not wait for a handler.
  std::atomic<bool> bound_ = false;
  Guarded<AuxiliaryDriver, Rank::kBinding> driver_;
};

using AuxiliaryDevicePtr = std::shared_ptr<AuxiliaryDevice>;

class AuxiliaryBus {
 public:
  using Emit = std::function<void(const Event&)>;

  explicit AuxiliaryBus(Emit emit = [](const Event&) {}) : emit_(std::move(emit)) {}

  // Each PCI driver numbers its functions from a pool of its own.
  std::uint32_t take_number(const std::string& pool, std::uint32_t first);
  void give_back(const std::string& pool, std::uint32_t number);
  [[nodiscard]] std::size_t numbers_in_use() const;

  // The driver probes inside the call. If that fails the device stays, unbound.
  Status add(const AuxiliaryDevicePtr& device);
  void remove(const AuxiliaryDevicePtr& device);
  Status bind(AuxiliaryDevice& device);
  Status unbind(AuxiliaryDevice& device);

  [[nodiscard]] AuxiliaryDevicePtr find(std::string_view name) const;
  [[nodiscard]] std::vector<AuxiliaryDevicePtr> devices() const;
  [[nodiscard]] std::vector<AuxiliaryDevicePtr> children_of(PciAddress parent) const;
  // A driver stays registered after its last device has gone.
  [[nodiscard]] std::vector<std::string> drivers() const;
  void forget_drivers() {
    state_.with([](State& state) { state.drivers.clear(); });
  }

 private:
  struct State {
    std::map<std::string, NumberPool> pools;
    std::map<std::string, AuxiliaryDevicePtr, std::less<>> by_name;
    std::map<PciAddress, std::vector<AuxiliaryDevicePtr>> by_parent;
    std::set<std::string> drivers;
  };
  Emit emit_;
  Guarded<State> state_;
};

}  // namespace hcafs::hw
