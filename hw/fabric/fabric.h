#pragma once

#include <deque>
#include <map>
#include <set>
#include <unordered_map>

#include "hw/fabric/routes.h"
#include "hw/host/host.h"
#include "hw/host/port_control.h"

namespace hcafs::hw {

// A port that a MAD can be addressed to: a port of the wiring, one of the host's own, or both.
struct Place {
  // Empty for a port with no cable to the fabric. A virtual function has its physical function's.
  End end;
  // Has no device unless the port is one of the host's own.
  DevicePort own;

  bool operator==(const Place& other) const {
    return end == other.end && own.device == other.own.device && own.number == other.own.number;
  }
};

// The subnet behind the host's InfiniBand ports, as it is now. Use it under the host's change lock.
//
// A cable that ends in one of our ports has no state here: its far end shows that Port's link, rate
// and traffic, so the two cannot disagree.
class Fabric {
 public:
  explicit Fabric(Host& host) : host_(host) {}

  // Before the host has any hardware. Forgets all that was.
  void prepare(const FabricSpec& spec);
  // Cables the host's ports, and from now on those that come.
  void start();

  [[nodiscard]] Host& host() const { return host_; }
  [[nodiscard]] const Wiring& wiring() const { return wiring_; }
  [[nodiscard]] const FabricNode& node(End end) const { return wiring_.nodes[end.node]; }
  [[nodiscard]] Routes& routes() { return routes_; }

  // Who is where: addresses.cpp.

  [[nodiscard]] Place place_of(const DevicePort& port) const;
  [[nodiscard]] Place place_of(End end) const;
  // Another port of the same node, if it has that.
  [[nodiscard]] std::optional<Place> sibling(const Place& place, PortNumber port) const;
  // The host's own ports that answer to a LID.
  std::span<const DevicePort> own_ports_at(Lid lid);
  // The port that answers to a LID. Of several, the first that is ACTIVE.
  std::optional<Place> find_port(Lid lid);
  // The same, but the first switch also answers where ports expect a subnet manager and no port is.
  std::optional<Place> find(Lid lid);
  // Of a switch, for any of its ports.
  [[nodiscard]] Lid lid(End end) const;
  Lid highest_lid();
  // "lid:17", or for a node with no LID its description.
  [[nodiscard]] std::string name(End end) const;
  // "lid:17/3"
  [[nodiscard]] std::string label(End end) const {
    return fmt::format("{}/{}", name(end), end.port);
  }
  // Whether a packet gets there by LID, over links that are at least in that state.
  bool reaches(const Place& from, const Place& to, LinkState least);

  // The subnet manager: subnet_manager.cpp.

  // While none runs, ports that are ACTIVE stay so, and those that train stop at INIT.
  void set_manager_running(bool running);
  // As when another one takes over. A port learns of it once it is ARMED under a running one.
  void move_manager(Lid lid);
  [[nodiscard]] Lid manager_lid() const;
  // With those that a topology gives some of our ports.
  std::set<Lid> manager_lids();
  bool runs_manager(const Place& place);
  // SMInfo's activity count, which time and each question move.
  std::uint32_t count_activity();

  // What happens to cables: cables.cpp. Each `end` is one that is not ours, but `link` takes any.

  [[nodiscard]] LinkState link(End end) const;
  [[nodiscard]] Rate rate(End end) const;
  // Why the link is lower than its cable would let it be.
  [[nodiscard]] std::string_view obstacle(End end) const;
  // Our port at the other end, if it is one.
  [[nodiscard]] std::optional<PortControl> own_peer(End end) const;
  // As PortControl's.
  void set_link(End end, LinkState link, Duration takes = {});
  void set_rate(End end, Rate rate);
  void set_traffic(End end, const std::optional<Traffic>& tx, const std::optional<Traffic>& rx);
  // Enables the port, and has the link drop and train again.
  void retrain(const Place& place);
  // Null for a port that has none. Only `to_change` makes them outlast the caller's use.
  CounterGroupPtr counters(const Place& place, bool to_change);

 private:
  // What has happened to a port that is not ours. Most have nothing.
  struct History {
    Flow tx;
    // Link downs, and the traffic of our earlier ports at the other end.
    std::map<Meter, UInt128> totals;
    CounterGroupPtr counters;
    Agenda::Ticket training;
  };
  struct OwnLids {
    std::unordered_map<Lid, std::vector<DevicePort>> ports;
    // Where they take the subnet manager to be.
    std::set<Lid> managers;
    Lid highest = 0;
  };

  void react(const Event& event);
  void attach(const PciFunctionPtr& function);
  void detach(const PciFunction& function);
  void follow_driver(const PciFunction& function, bool has_device);
  // Notes the placeholders, the LIDs and the free ports of a wiring that was given or made.
  void survey();
  End take_free_port(Speed speed);
  Lid take_spare_lid();

  void index_lid(End end);
  const OwnLids& own_lids();
  [[nodiscard]] std::optional<PortControl> own_port(End end) const;

  bool is_managed(End end);
  void sweep();
  void sweep_host();

  void settle(End end);
  void enter(End end, LinkState link);
  void follow_far_end(End own);
  void show_far_end(End own, LinkState now);
  // Has the other end follow a change of our port.
  void mirror(End own, const Event& event);
  void keep_totals(End end);
  [[nodiscard]] Meters meters(End end) const;
  void emit(End end, const PortEvent& what) const;

  Host& host_;
  FabricSpec spec_;
  Wiring wiring_;
  Routes routes_{wiring_};
  struct State {
    std::unordered_map<const PciFunction*, std::uint32_t> node_of;
    std::vector<std::uint32_t> spare_nodes;
    // By port GUID; and, while one of our ports has it, by that port.
    std::map<Guid, End> placeholders;
    std::map<End, End> taken_placeholders;
    // Switch ports for further adapters, and for further switches.
    std::set<End> free_ports;
    std::deque<End> uplinks;
    // The subnet manager runs on it, unless some node has the manager's LID.
    std::uint32_t first_switch = kNoNode;
    std::uint32_t added_switches = 0;
    Speed fastest = Speed::kSdr;
    Lid first_manager_lid = 1;
    std::uint32_t manager_questions = 0;
    // Not ours.
    std::vector<End> by_lid;
    Lid spare_lid = kLastUnicastLid;
    std::optional<OwnLids> own_lids;
    std::map<End, History> histories;
    // Links that only a subnet manager can take further.
    std::set<End> waiting;
    bool has_been_cut = false;
    CounterSetPtr counter_set;
  } state_;
  World::Subscription reactions_;
};

}  // namespace hcafs::hw
