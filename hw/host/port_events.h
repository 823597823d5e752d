#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>

#include "hw/base/ids.h"
#include "hw/counters/meters.h"
#include "hw/host/link.h"
#include "hw/queues/queues.h"

namespace hcafs::hw {

// What can happen to one port. Each reaches the subscribers inside an event::PortChanged.
namespace event {

// An edit that found nothing to do. It is not published.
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
  Gid ip;
  std::uint32_t slot;
};
struct AddressRemoved {
  Gid ip;
};
struct AddressesCleared {};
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
                 event::AddressAdded, event::AddressRemoved, event::AddressesCleared,
                 event::CapMaskChanged, event::TransportChanged, event::ErrorRaised,
                 event::ErrorRateSet, event::ErrorRatesEnded, event::CountersReset,
                 event::QpsCreated>;

}  // namespace hcafs::hw
