#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "hw/host/events.h"
#include "hw/sim/component.h"
#include "hw/util/guarded.h"
#include "hw/util/ids.h"
#include "hw/util/numbers.h"
#include "hw/util/result.h"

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

  // Returns false if no driver took the event. Any thread may call it.
  bool deliver(const AuxiliaryEvent& event);

  // Call these through the AuxiliaryBus, which also emits the events.
  Status probe();
  Status release();

 private:
  std::string kind_;
  std::string name_;
  PciAddress parent_;
  std::string driver_name_;
  // Only the model's thread writes this, and it holds the lock while it does.
  bool bound_ = false;
  // This is the kernel's device_lock. An unbind waits for a handler that is running.
  Guarded<AuxiliaryDriver> driver_;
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
  [[nodiscard]] std::vector<std::string> drivers() const {
    return {drivers_.begin(), drivers_.end()};
  }
  void forget_drivers() { drivers_.clear(); }

 private:
  Emit emit_;
  std::map<std::string, NumberPool> pools_;
  std::map<std::string, AuxiliaryDevicePtr, std::less<>> by_name_;
  std::multimap<PciAddress, AuxiliaryDevicePtr> by_parent_;
  std::set<std::string> drivers_;
};

}  // namespace hcafs::hw
