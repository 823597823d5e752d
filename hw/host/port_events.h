#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "hw/counters/meters.h"
#include "hw/host/link.h"
#include "hw/host/spec.h"
#include "hw/queues/queues.h"
#include "hw/util/ids.h"

namespace hcafs::hw {

// What can happen to one port. Each reaches the subscribers inside an event::PortChanged.
namespace event {

// What others keep about the model. An event's type names those that it makes stale in a member
// `kInvalidates`.
using Cached = unsigned;
// Which files and directories exist, as the kernel's cache knows them.
constexpr Cached kNames = 1;
// The values in the counter caches of the port, or of all ports if the event is not a PortEvent.
constexpr Cached kCounters = 2;
// Which port answers to which LID.
constexpr Cached kLids = 4;

// Something that can hold the link down has changed. A LinkChanged follows if the state changes
// too.
struct LinkCausesChanged {
  static constexpr Cached kInvalidates = kCounters | kLids;
};

struct LinkChanged {
  static constexpr Cached kInvalidates = kCounters | kLids;
  LinkState from;
  LinkState to;
};
struct RateSet {
  static constexpr Cached kInvalidates = kCounters;
  Rate rate;
};
struct TrafficSet {
  static constexpr Cached kInvalidates = kCounters;
  std::uint64_t tx_bits_per_second;
  std::uint64_t rx_bits_per_second;
};
// The port sends traffic to one destination.
struct StreamSet {
  static constexpr Cached kInvalidates = kCounters;
  std::string destination;
  std::uint64_t bits_per_second;
};

// A bond has given one of its legs a new share of its traffic, or a stream has a new route.
struct TrafficShared {};

// A virtual function has taken the GUID or the MAC that it was given.
struct IdentityChanged {};

struct MtuChanged {
  std::uint32_t mtu;
};
struct LidChanged {
  static constexpr Cached kInvalidates = kLids;
  Lid lid;
};
struct SmLidChanged {
  Lid lid;
};
struct PkeyChanged {
  std::uint16_t pkey;
  bool added;
};
struct AddressAdded {
  Address address;
  // The first slot of the GID table that it took, if any.
  std::optional<std::uint32_t> slot;
};
struct AddressesRemoved {
  std::vector<Address> addresses;
  // How many slots of the GID table that emptied.
  std::size_t slots;
  // nullopt if all addresses were removed.
  std::optional<Gid> ip;
};
struct MacChanged {
  Mac mac;
};
struct ModuleChanged {
  ModuleState state;
};
struct PauseSet {
  static constexpr Cached kInvalidates = kCounters;
  Meter frames;
  EventRate rate;
};
// The PCI Express link, a bond's legs or a virtual function's limit now let less through, or more.
struct CapacitySet {
  static constexpr Cached kInvalidates = kCounters;
};
// IB_PORT_SM has been set or cleared.
struct CapMaskChanged {};
// The port turned from RoCE to iWARP, or back.
struct TransportChanged {};
struct ErrorRaised {
  static constexpr Cached kInvalidates = kCounters;
  std::string_view name;
  std::uint64_t count;
  // The queue pair that it hit, and the state that it left that in.
  std::optional<std::pair<std::uint32_t, QpState>> qp;
};
struct ErrorRateSet {
  static constexpr Cached kInvalidates = kCounters;
  std::string_view name;
  EventRate rate;
};
struct ErrorRatesEnded {};
// A performance management Set has reset counters.
struct CountersReset {};
// Verbs programs have moved the port's counters.
struct ProgramsCounted {
  static constexpr Cached kInvalidates = kCounters;
};

struct PayloadSet {
  bool is_skipped;
};

struct QpsCreated {
  std::uint32_t first;
  std::size_t count;
  QpType type;
};

}  // namespace event

using PortEvent =
    std::variant<event::LinkCausesChanged, event::TrafficShared, event::IdentityChanged,
                 event::LinkChanged, event::RateSet, event::TrafficSet, event::MtuChanged,
                 event::LidChanged, event::SmLidChanged, event::PkeyChanged, event::AddressAdded,
                 event::AddressesRemoved, event::MacChanged, event::ModuleChanged, event::PauseSet,
                 event::CapacitySet, event::CapMaskChanged, event::TransportChanged,
                 event::ErrorRaised, event::ErrorRateSet, event::ErrorRatesEnded,
                 event::CountersReset, event::StreamSet, event::QpsCreated, event::ProgramsCounted,
                 event::PayloadSet>;

}  // namespace hcafs::hw
