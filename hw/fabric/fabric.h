#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "hw/fabric/cabling.h"
#include "hw/fabric/lid_directory.h"
#include "hw/fabric/remote_port.h"
#include "hw/fabric/routes.h"
#include "hw/fabric/subnet_manager.h"
#include "hw/host/host.h"

namespace hcafs::hw {

// The InfiniBand subnet that joins the hosts of a simulation to switches, and to remote nodes.
class Fabric {
 public:
  explicit Fabric(World& world) : world_(world) {}

  // Call it before the hosts have any hardware. It forgets the earlier fabric.
  void prepare(const FabricSpec& spec);
  // Cables the ports that the hosts have, and from now on those that are plugged in.
  void start(std::vector<Host*> hosts);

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
  [[nodiscard]] SubnetManager& manager() const { return parts_->manager; }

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
    SubnetManager manager;
  };

  CableEnd& make_live(PortRef end);
  // Makes both ends of a cable that the wiring has live.
  void join(PortRef one, PortRef other);
  void react(const Event& event);

  World& world_;
  std::vector<Host*> hosts_;
  FabricSpec spec_;
  Wiring wiring_;
  Routes routes_{wiring_};
  std::unique_ptr<Parts> parts_;
  std::map<PortRef, RemotePort> remote_ports_;
  CounterSetPtr remote_counters_;
  Subscription reactions_;
};

}  // namespace hcafs::hw
