#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "hw/base/ids.h"
#include "hw/counters/meters.h"
#include "hw/host/link.h"
#include "hw/host/spec.h"
#include "hw/queues/queues.h"

namespace hcafs::hw {

// What can happen to one port. Each reaches the subscribers inside an event::PortChanged.
namespace event {

// Is not published: the edit changed nothing, or its caller emits the event that covers it.
struct Unchanged {};
// The two are equal if a cause changed and the state did not follow.
struct LinkChanged {
  LinkState from;
  LinkState to;
};
struct RateSet {
  Rate rate;
};
struct TrafficSet {
  std::uint64_t tx_bits_per_second;
  std::uint64_t rx_bits_per_second;
};
struct MtuChanged {
  std::uint32_t mtu;
};
struct LidChanged {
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
  // Nothing if all were removed.
  std::optional<Gid> ip;
};
struct MacChanged {
  Mac mac;
};
struct ModuleChanged {
  ModuleState state;
};
struct PauseSet {
  Meter frames;
  EventRate rate;
};
// The PCI Express link, a bond's legs or a virtual function's limit now let less through, or more.
struct CapacitySet {};
// The port's issm node was opened or closed.
struct CapMaskChanged {};
// The port turned from RoCE to iWARP, or back.
struct TransportChanged {};
struct ErrorRaised {
  std::string_view name;
  std::uint64_t count;
  // The queue pair that it hit, and the state that it left that in.
  std::optional<std::pair<std::uint32_t, QpState>> qp;
};
struct ErrorRateSet {
  std::string_view name;
  EventRate rate;
};
struct ErrorRatesEnded {};
// By a performance management Set.
struct CountersReset {};
struct QpsCreated {
  std::uint32_t first;
  std::size_t count;
  QpType type;
};

}  // namespace event

using PortEvent =
    std::variant<event::Unchanged, event::LinkChanged, event::RateSet, event::TrafficSet,
                 event::MtuChanged, event::LidChanged, event::SmLidChanged, event::PkeyChanged,
                 event::AddressAdded, event::AddressesRemoved, event::MacChanged,
                 event::ModuleChanged, event::PauseSet, event::CapacitySet, event::CapMaskChanged,
                 event::TransportChanged, event::ErrorRaised, event::ErrorRateSet,
                 event::ErrorRatesEnded, event::CountersReset, event::QpsCreated>;

}  // namespace hcafs::hw
