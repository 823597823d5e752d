#pragma once

#include <map>
#include <memory>
#include <optional>
#include <unordered_set>
#include <vector>

#include "hw/fabric/cabling.h"
#include "hw/fabric/lid_directory.h"
#include "hw/fabric/remote_port.h"
#include "hw/fabric/routes.h"
#include "hw/fabric/streams.h"
#include "hw/fabric/subnet_manager.h"
#include "hw/host/host.h"

namespace hcafs::hw {

// The InfiniBand subnets that join the hosts of a simulation to switches, and to remote nodes.
class Fabric {
 public:
  explicit Fabric(World& world) : world_(world) {}

  // Call it before the hosts have any hardware. It forgets the earlier fabric.
  void prepare(const FabricSpec& spec);
  // Cables the ports that the host has, and from now on those that are plugged in. `first` is null
  // if every host will be added later.
  void start(Host* first);
  // The same for a further host. Its adapters take the cables of those nodes, and go on from what
  // has happened to them.
  void add_host(Host& host, const std::vector<std::uint32_t>& nodes);

  // The simulation sets this. It builds the host with that index, which calls `add_host`.
  std::function<void(std::size_t)> build_host;
  // If the node only stands in for a host, builds that host and returns true. That adds nodes to
  // the wiring, so the caller must hold no reference to one.
  bool wake(PortRef end);
  // Builds all such hosts. Returns false if some are left at `deadline`.
  bool wake_all(RealTime deadline);
  // Whether the host that has taken those nodes' cables has the links and the LIDs that the nodes
  // had, so that its switches cannot tell the difference.
  [[nodiscard]] bool is_as_wired(const std::vector<std::uint32_t>& nodes) const;

  [[nodiscard]] World& world() const { return world_; }
  [[nodiscard]] const std::vector<Host*>& hosts() const { return hosts_; }
  [[nodiscard]] std::vector<DevicePtr> host_devices() const;
  // False if the topology says `fabric: false`.
  [[nodiscard]] bool is_present() const { return spec_.is_present; }
  [[nodiscard]] Wiring& wiring() { return wiring_; }
  [[nodiscard]] const Wiring& wiring() const { return wiring_; }
  [[nodiscard]] const FabricNode& node(PortRef end) const { return wiring_.nodes[end.node]; }
  [[nodiscard]] Routes& routes() { return routes_; }
  [[nodiscard]] const Cabling& cabling() const { return parts_->cabling; }
  [[nodiscard]] LidDirectory& lids() const { return parts_->lids; }
  [[nodiscard]] Streams& streams() const { return parts_->streams; }
  [[nodiscard]] SubnetManager& manager(const std::string& subnet);
  [[nodiscard]] SubnetManager& manager_of(PortRef end) { return manager(subnet_of(end)); }
  [[nodiscard]] SubnetManager& manager_of(const MadTarget& place) {
    return place.own.device ? manager(place.own.port().cable().subnet) : manager_of(place.end);
  }

  // Null unless the port belongs to a simulated host.
  [[nodiscard]] Port* host_port(PortRef end) const;
  // For a port that is about to be changed, and that belongs to no simulated host.
  RemotePort& remote_port(PortRef end);
  // The same for a port of either kind.
  CableEnd& cable_end(const MadTarget& place);
  [[nodiscard]] MadTarget target_of(const DevicePort& port) const;
  [[nodiscard]] MadTarget target_of(PortRef end) const;
  // Another port of the same node, if the node has that port.
  [[nodiscard]] std::optional<MadTarget> sibling(const MadTarget& place, PortNumber port) const;

  [[nodiscard]] LinkState link(PortRef end) const;
  // Whether a packet gets there by LID, over links that are at least in that state.
  bool reaches(const MadTarget& from, const MadTarget& to, LinkState least);
  // Null for a port that has no counters. A change to them lasts only if `to_change` is set.
  CounterGroupPtr counters(const MadTarget& place, bool to_change);

  // Puts a cable between two ports. If the first is a host's port, the cable is that port's own.
  // The caller settles the link.
  void connect(PortRef one, PortRef other, Rate rate);
  void disconnect(PortRef end);
  // Empties the node of an adapter that has been removed.
  void clear_node(std::uint32_t node);
  // Lets each link come as far as it can, as a sweep of the subnet manager does.
  void settle_cables();

 private:
  struct Parts {
    Cabling cabling;
    LidDirectory lids;
    Streams streams;
    std::map<std::string, SubnetManager> managers;
    // No node before this one stands in for a host.
    std::uint32_t first_sleeper = 0;
  };

  [[nodiscard]] const std::string& subnet_of(PortRef end) const;
  // Returns the host's adapters in the order in which they were plugged in.
  std::vector<AdapterPtr> enrol(Host& host);
  CableEnd& make_live(PortRef end);
  // Makes both ends of a cable that the wiring has live.
  void join(PortRef one, PortRef other);
  void react(const Event& event);

  World& world_;
  std::vector<Host*> hosts_;
  std::unordered_set<const Host*> is_enrolled_;
  FabricSpec spec_;
  Wiring wiring_;
  Routes routes_{wiring_};
  std::unique_ptr<Parts> parts_;
  std::map<PortRef, RemotePort> remote_ports_;
  CounterSetPtr remote_counters_;
  Subscription reactions_;
};

}  // namespace hcafs::hw
