#pragma once

#include <functional>
#include <map>
#include <set>
#include <unordered_map>

#include "hw/counters/tally.h"
#include "hw/queues/program_objects.h"
#include "hw/sim/clock.h"

namespace hcafs::hw::verbs {

// The engine's copy of what the model knows about the ports that programs use.

// The id of a device, and a port's number. Both are 0 for no port.
using PortId = std::pair<std::uint64_t, PortNumber>;

struct GidView {
  Gid gid{};
  bool is_roce_v2 = false;

  bool operator==(const GidView&) const = default;
};

struct PortView {
  PortId id;
  std::size_t host = 0;
  bool is_up = false;
  bool is_ethernet = false;
  bool skips_payload = false;
  Lid lid = 0;
  std::uint8_t lmc = 0;
  Mac mac;
  // An enum ib_mtu.
  std::uint8_t mtu = 0;
  std::map<std::uint32_t, GidView> gids;
  std::vector<std::uint16_t> pkeys;
  std::uint32_t pkey_table = 0;
  std::shared_ptr<ErrorTally> errors;

  // Null for an empty slot.
  [[nodiscard]] const GidView* gid(std::uint32_t slot) const {
    const auto found = gids.find(slot);
    return found != gids.end() ? &found->second : nullptr;
  }
  [[nodiscard]] std::uint16_t pkey(std::size_t slot) const {
    return slot < pkeys.size() ? pkeys[slot] : std::uint16_t{0};
  }
};

// One direction of one link. Transfers that have the same key share it.
struct Lane {
  const void* key = nullptr;
  std::uint64_t bits_per_second = 0;
};

struct Route {
  // It is empty if no packet gets through.
  std::vector<Lane> lanes;
  // These count at the sender, on the switches, and at the receiver.
  std::shared_ptr<TrafficTally> sent;
  std::shared_ptr<TrafficTally> passed;
  std::shared_ptr<TrafficTally> received;

  [[nodiscard]] bool exists() const { return !lanes.empty(); }
};

class Network {
 public:
  using Ends = std::pair<PortId, PortId>;

  void set_port(PortView view);
  void remove_device(std::uint64_t device);
  void set_route(const Ends& ends, Route route) { routes_[ends] = std::move(route); }

  [[nodiscard]] bool has_device(std::uint64_t device) const {
    const auto next = ports_.lower_bound({device, 0});
    return next != ports_.end() && next->first.first == device;
  }
  // These three return null if there is no such port.
  [[nodiscard]] const PortView* port(PortId id) const;
  // The port that a packet with that address is for, whether or not it would get there.
  [[nodiscard]] const PortView* addressee(const PortView& source, const AddressVector& path) const;
  [[nodiscard]] const PortView* port_with(const PortView& source, const GidView& gid) const;

  // Returns null while the model has yet to answer. With no port as the second end, the route is
  // that of a packet that leaves the first port and is then lost.
  const Route* route(const Ends& ends);
  std::function<void(const Ends&)> ask_for_route = [](const Ends&) {};

  // Queues `bytes` on each lane, to start no earlier than `ready`. Returns when they have arrived.
  RealTime reserve(const Route& route, std::uint64_t bytes, RealTime ready);

 private:
  void unlist(const PortView& view);

  std::map<PortId, PortView> ports_;
  std::set<std::pair<Lid, PortId>> by_lid_;
  std::set<std::pair<Gid, PortId>> by_gid_;
  std::map<Ends, std::optional<Route>> routes_;
  std::unordered_map<const void*, RealTime> busy_until_;
};

}  // namespace hcafs::hw::verbs
