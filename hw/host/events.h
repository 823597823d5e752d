#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "hw/host/pointers.h"
#include "hw/host/port_events.h"

namespace hcafs::hw {

class AuxiliaryDevice;
class Host;

// How much of a card a reset hits: one function, all of them, or their links too.
enum class ResetKind : std::uint8_t { kPfr, kCorer, kGlobr };
inline constexpr Word<ResetKind> kResetKinds[] = {
    {"pfr", ResetKind::kPfr}, {"corer", ResetKind::kCorer}, {"globr", ResetKind::kGlobr}};

// Every change of the model, as World::emit publishes it. An event refers to the live objects, so a
// subscriber copies what it wants to keep.
namespace event {

// The driver core's enum kobject_action.
enum class Action : std::uint8_t { kAdd, kRemove, kBind, kUnbind };

struct FunctionChanged {
  static constexpr Cached kInvalidates = kNames;
  const PciFunction& function;
  Action action;
};
// If the adapter has a PCI function, a bind or an unbind is a FunctionChanged instead.
struct AdapterChanged {
  static constexpr Cached kInvalidates = kNames;
  Adapter& adapter;
  Action action;
};

struct AuxiliaryChanged {
  static constexpr Cached kInvalidates = kNames;
  const AuxiliaryDevice& device;
  Action action;
};
struct VfCountChanged {
  static constexpr Cached kInvalidates = kNames;
  const Adapter& adapter;
  std::uint32_t count;
  std::uint32_t former_count;
};
struct ResetBegan {
  const Adapter& adapter;
  ResetKind kind;
  // The PCI core is recovering from a fatal error.
  bool is_recovery;
};
struct ResetEnded {
  const Adapter& adapter;
  bool worked;
  bool is_recovery;
};
// The driver starts on the adapter.
struct ProbeBegan {
  const Adapter& adapter;
};
struct FirmwareCrashed {
  const Adapter& adapter;
};
struct FirmwareChanged {
  const Adapter& adapter;
};
// A setting that has no event of its own, such as driver_override or a virtual function's VLAN.
struct FunctionConfigured {
  const PciFunction& function;
};
// A PCI driver has been loaded, and has no function yet.
struct DriverLoaded {
  static constexpr Cached kInvalidates = kNames;
};
// The hardware query behind a counter cache has failed.
struct QueryFailed {
  const Adapter& adapter;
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
  // False if the kernel cannot read which error it was.
  bool is_read;
};

struct TemperatureSet {
  const Adapter& adapter;
  int celsius;
};
struct SensorsChanged {
  static constexpr Cached kInvalidates = kNames;
  const Sensors& sensors;
  Action action;
};
// A step that is particular to one driver, in that driver's words.
struct DriverStep {
  static constexpr Cached kInvalidates = kNames;
  PciAddress address;
  std::string_view step;
};

struct DeviceAdded {
  static constexpr Cached kInvalidates = kNames | kLids;
  const std::shared_ptr<Device>& device;
};
struct DeviceRemoved {
  static constexpr Cached kInvalidates = kNames | kLids;
  const std::shared_ptr<Device>& device;
};
struct DeviceRenamed {
  static constexpr Cached kInvalidates = kNames;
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
  const Adapter& adapter;
  std::optional<PortNumber> port;
  std::string_view directory;
};
struct QpDestroyed {
  const Device& device;
  std::uint32_t qpn;
};
struct PortChanged {
  const Port& port;
  PortEvent what;
};

// A change of the MTU or the addresses of an IPoIB child, which has no port of its own.
struct ChildChanged {
  Netdev& netdev;
  PortEvent what;
};

// A netdev has joined a bond, or has left it.
struct LegChanged {
  static constexpr Cached kInvalidates = kNames;
  Netdev& netdev;
  const Netdev& bond;
  bool has_joined;
  // Whether the leg carries traffic, or did so until it left.
  bool is_active;
};
struct ActiveLegChanged {
  const Netdev& bond;
  const Netdev& leg;
};

struct NetdevAdded {
  static constexpr Cached kInvalidates = kNames;
  Netdev& netdev;
};
struct NetdevRemoved {
  static constexpr Cached kInvalidates = kNames;
  Netdev& netdev;
};
struct NetdevRenamed {
  static constexpr Cached kInvalidates = kNames;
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
// The kernel has made or removed the IPv6 link-local address of a netdev.
struct LinkLocalChanged {
  Netdev& netdev;
  Gid ip;
  bool is_added;
};

struct CoreSettingsChanged {
  static constexpr Cached kInvalidates = kNames;
  bool shares_devices;
  bool privileged_qkey;
};
// A change of a port that belongs to no simulated host. The label is like "lid:17/3".
struct FarPortChanged {
  std::string label;
  PortEvent what;
};
struct FarPortEnabled {
  std::string label;
  bool is_enabled;
};
struct SubnetManagerChanged {
  std::string_view subnet;
  bool running;
};

struct SubnetManagerMoved {};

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

// These events come from the control language, and keep its words.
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
// A cache that was filled a moment before the pause would otherwise stay that moment behind.
struct ClockPaused {
  static constexpr Cached kInvalidates = kCounters;
};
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
               event::FirmwareChanged, event::FunctionConfigured, event::AdapterChanged,
               event::ChildChanged, event::LegChanged, event::ActiveLegChanged,
               event::LinkLocalChanged, event::SubnetManagerMoved, event::DriverLoaded,
               event::QueryFailed, event::PcieRetrained, event::AerReported, event::TemperatureSet,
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
  // Host::emit sets this. It is null for an event of the fabric or the clock.
  Host* host = nullptr;

  // What has happened to a port or to an IPoIB child. Null for any other event.
  [[nodiscard]] const PortEvent* port_event() const {
    if (const auto* child = std::get_if<event::ChildChanged>(&what)) return &child->what;
    const auto* port = std::get_if<event::PortChanged>(&what);
    return port != nullptr ? &port->what : nullptr;
  }

  // Returns null unless the event is a T, which may be one of the PortEvents.
  template <typename T>
  [[nodiscard]] const T* as() const {
    if constexpr (std::is_constructible_v<PortEvent, T>) {
      return std::get_if<T>(port_event());
    } else {
      return std::get_if<T>(&what);
    }
  }

  [[nodiscard]] bool invalidates(event::Cached cached) const {
    const auto of_type = []<typename T>(const T&) -> event::Cached {
      if constexpr (requires { T::kInvalidates; }) return T::kInvalidates;
      return 0;
    };
    return ((port_event() != nullptr ? std::visit(of_type, *port_event())
                                     : std::visit(of_type, what)) &
            cached) != 0;
  }

  template <typename... T>
  [[nodiscard]] bool is() const {
    return ((as<T>() != nullptr) || ...);
  }
};

}  // namespace hcafs::hw
