#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "hw/host/port_events.h"
#include "hw/host/reset_kind.h"

namespace hcafs::hw {

class AuxiliaryDevice;
class Device;
class Netdev;
class PciFunction;
class Sensors;

// Every change of the model, as World::emit publishes it. An event refers to the live objects, so a
// subscriber copies what it wants to keep.
namespace event {

// The driver core's enum kobject_action.
enum class Action : std::uint8_t { kAdd, kRemove, kBind, kUnbind };

struct FunctionChanged {
  const PciFunction& function;
  Action action;
};
struct AuxiliaryChanged {
  const AuxiliaryDevice& device;
  Action action;
};
struct VfCountChanged {
  const PciFunction& function;
  std::uint32_t count;
};
struct ResetBegan {
  const PciFunction& function;
  ResetKind kind;
};
struct ResetEnded {
  const PciFunction& function;
  bool worked;
};
// The PCI driver starts on the function.
struct ProbeBegan {
  const PciFunction& function;
};
struct FirmwareCrashed {
  const PciFunction& function;
};
struct FirmwareChanged {
  const PciFunction& function;
};
struct VfConfigured {
  const PciFunction& function;
};
// A PCI driver that has no function yet.
struct DriverLoaded {};
// The hardware query behind a counter cache.
struct QueryFailed {
  const PciFunction& function;
  int code;
};
struct PcieRetrained {
  const PciFunction& function;
  PcieLink trained;
};
struct AerReported {
  const PciFunction& function;
  const AerKind& kind;
  AerSeverity severity;
  std::uint64_t count;
};
struct TemperatureSet {
  const PciFunction& function;
  int celsius;
};
struct SensorsChanged {
  const Sensors& sensors;
  Action action;
};
// A step that is particular to one driver, in that driver's words.
struct DriverStep {
  PciAddress address;
  std::string_view step;
};

struct DeviceAdded {
  const std::shared_ptr<Device>& device;
};
struct DeviceRemoved {
  const std::shared_ptr<Device>& device;
};
struct DeviceRenamed {
  const Device& device;
  std::string_view former_name;
};
struct NodeDescChanged {
  const Device& device;
};
struct AdaptiveModerationSet {
  const Device& device;
  bool is_on;
};
struct AutoCounterModeSet {
  const Device& device;
  PortNumber port;
};
struct OptionalCountersSet {
  const Device& device;
  PortNumber port;
};
// `port` is empty for a directory of the device itself.
struct LifespanSet {
  const PciFunction& function;
  std::optional<PortNumber> port;
  std::string_view directory;
};
struct QpDestroyed {
  const Device& device;
  std::uint32_t qpn;
};
struct PortChanged {
  const PciFunction& function;
  PortNumber port;
  PortEvent what;
};

struct NetdevAdded {
  Netdev& netdev;
};
struct NetdevRemoved {
  Netdev& netdev;
};
struct NetdevRenamed {
  Netdev& netdev;
  std::string_view former_name;
};
// IFF_UP was set or cleared.
struct NetdevFlagsChanged {
  Netdev& netdev;
};
struct NetdevSettingsChanged {
  Netdev& netdev;
};
struct IpoibModeChanged {
  Netdev& netdev;
};
struct CarrierChanged {
  Netdev& netdev;
};

struct CoreSettingsChanged {
  bool shares_devices;
  bool privileged_qkey;
};
// Of a port in the fabric that is not ours, such as "lid:17/3".
struct FarPortChanged {
  std::string label;
  PortEvent what;
};
struct FarPortEnabled {
  std::string label;
  bool is_enabled;
};
struct SubnetManagerChanged {
  bool running;
};

// A line for the kernel log that follows from no other event. `level` is one of syslog(3).
struct KernelMessage {
  int level;
  std::string_view text;
};
// A write to a `uevent` file. `variables` has a line for each, after ACTION.
struct UeventRequested {
  std::string_view action;
  std::string_view path;
  std::string_view variables;
};

// These come from the control language, and keep its words.
struct CounterAdjusted {
  std::string_view path;
  std::string_view how;
};
struct FaultSet {
  std::string_view path;
  std::string_view fault;
};
struct FaultsCleared {
  std::string_view pattern;
};
struct ClockPaused {};
struct ClockResumed {};
struct ClockSpeedSet {
  std::uint64_t millionths;
};
struct ScheduledLineFailed {
  std::string_view line;
  std::string_view reason;
};

}  // namespace event

struct Event {
  std::variant<event::FunctionChanged, event::AuxiliaryChanged, event::VfCountChanged,
               event::ResetBegan, event::ResetEnded, event::ProbeBegan, event::FirmwareCrashed,
               event::FirmwareChanged, event::VfConfigured, event::DriverLoaded, event::QueryFailed,
               event::PcieRetrained, event::AerReported, event::TemperatureSet,
               event::SensorsChanged, event::NetdevSettingsChanged, event::KernelMessage,
               event::UeventRequested, event::DriverStep, event::DeviceAdded, event::DeviceRemoved,
               event::DeviceRenamed, event::NodeDescChanged, event::AdaptiveModerationSet,
               event::AutoCounterModeSet, event::OptionalCountersSet, event::LifespanSet,
               event::CoreSettingsChanged, event::QpDestroyed, event::PortChanged,
               event::NetdevAdded, event::NetdevRemoved, event::NetdevRenamed,
               event::NetdevFlagsChanged, event::CarrierChanged, event::IpoibModeChanged,
               event::SubnetManagerChanged, event::FarPortChanged, event::FarPortEnabled,
               event::CounterAdjusted, event::FaultSet, event::FaultsCleared, event::ClockPaused,
               event::ClockResumed, event::ClockSpeedSet, event::ScheduledLineFailed>
      what;

  // Null unless it is a T, which may be one of the PortEvents.
  template <typename T>
  [[nodiscard]] const T* as() const {
    if constexpr (std::is_constructible_v<PortEvent, T>) {
      const auto* port = std::get_if<event::PortChanged>(&what);
      return port != nullptr ? std::get_if<T>(&port->what) : nullptr;
    } else {
      return std::get_if<T>(&what);
    }
  }

  template <typename... T>
  [[nodiscard]] bool is() const {
    return ((as<T>() != nullptr) || ...);
  }
};

}  // namespace hcafs::hw
