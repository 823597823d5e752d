#pragma once

#include <map>
#include <optional>

#include "hw/counters/flow.h"
#include "hw/counters/meters.h"
#include "hw/host/gid_table.h"
#include "hw/host/port_events.h"
#include "hw/host/vf_settings.h"
#include "hw/host/world.h"

namespace hcafs::hw {

// A port as its driver reports it. Every view of a port starts from this.
struct PortStatus {
  LinkState link = LinkState::kUp;
  PortState state = PortState::kActive;
  PhysState phys_state = PhysState::kLinkUp;
  Rate rate;
  Lid lid = 0;
  Lid sm_lid = 0;
  std::uint32_t cap_mask = 0;
  // The netdev's.
  std::uint32_t mtu = 0;
  // An enum ib_mtu. On Ethernet it assumes kRoceHeaderBytes; verbs use the driver's own header
  // size.
  std::uint8_t active_mtu = 5;
};

// The separate reasons why a link is not up. Its state is the worst that any of them allows, so
// lifting one does not mend another.
struct LinkCauses {
  // How far the cable lets it come, and the port at its other end: never kDisabled.
  LinkState cable = LinkState::kUp;
  LinkState far_end = LinkState::kUp;
  // No link leads from it to the subnet manager.
  bool cut_off = false;
  ModuleState module = ModuleState::kIn;
  // As by `ibportstate disable`.
  bool disabled = false;
  // IFF_UP is clear on an Ethernet port's netdev, whose ndo_stop takes the port down.
  bool netdev_down = false;
  // A global reset holds it down.
  bool in_reset = false;
  // That of the port that it follows, or the best of a bond's legs.
  LinkState followed = LinkState::kUp;
  VfLinkState vf_link_state = VfLinkState::kAuto;
  // The subnet manager does not see an InfiniBand virtual function with no port GUID.
  bool lacks_guid = false;
};

// The state of one physical port. It outlasts a reset of the RDMA device. Its PciFunction locks it,
// and hands it out for changes only in exchange for an event.
class Port {
 public:
  // `physical` is the port that this one follows, else null.
  Port(const DeviceSpec& device, PortNumber number, const PortIdentity& identity,
       const SubnetManager& manager, const Port* physical);

  [[nodiscard]] PortStatus status() const;
  // Adds this port's totals to `meters`, as of `meters.time`.
  void add_to(Meters& meters) const;
  [[nodiscard]] LinkState link() const { return link_; }
  // What the link runs at while it is up.
  [[nodiscard]] Rate rate() const { return rate_; }

  // Moves the link one state towards what `causes` allow: down at once, but up through each state.
  PortEvent step_link(const SubnetManager& manager, Time now);
  // Takes the LID of a running subnet manager that has configured this port.
  PortEvent learn_sm_lid(const SubnetManager& manager);
  void forget_lid() { has_lid_ = false; }
  void set_lid(Lid lid) { lid_ = lid; }
  void set_rate(Rate rate, Time now);
  // What the PCI Express link carries, where that is less than the card could do.
  [[nodiscard]] std::optional<std::uint64_t> bus_limit() const { return bus_limit_; }
  void set_bus_limit(std::optional<std::uint64_t> bits_per_second, Time now);
  // What it can send and receive now, in bits per second.
  struct Capacity {
    std::uint64_t tx = 0;
    std::uint64_t rx = 0;
    bool operator==(const Capacity&) const = default;
  };
  [[nodiscard]] Capacity capacity() const { return capacity_; }
  // For a bond, whose capacity is that of its legs, whatever rate it shows.
  void set_leg_capacity(Capacity capacity, Time now);
  // For a virtual function, in bits per second; 0 for none.
  void set_tx_limit(std::uint64_t limit, Time now);
  // `frames` is a meter of pauses. They flow while the link is up.
  void set_pauses(Meter frames, EventRate rate, Time now);
  // For a function that changes its protocol.
  void respecify(const DeviceSpec& device, PortNumber number, const PortIdentity& identity);

  LinkCauses causes;
  // Where the latest link command takes the cable, and the ticket of its steps, which the next
  // command drops.
  LinkState cable_goal = LinkState::kUp;
  Agenda::Ticket training;
  Flow tx;
  Flow rx;
  // The meters that traffic does not move.
  std::map<Meter, UInt128> events;
  // Events that keep happening, by the meter that they are named for.
  std::map<Meter, std::pair<EventCounter, Effects>> recurring;
  GidTable gids;
  // The first slots of the P_Key table; 0 is an empty one.
  std::vector<std::uint16_t> pkeys;
  std::uint32_t mtu;
  // The present one. The PortIdentity has the permanent one.
  Mac mac;
  // How many times its issm node is open, which sets IB_PORT_SM in cap_mask.
  std::uint32_t subnet_managers = 0;

 private:
  [[nodiscard]] bool is_infiniband() const { return spec_->link_layer == LinkLayer::kInfiniBand; }
  [[nodiscard]] LinkState allowed_link(const SubnetManager& manager) const;
  void update_capacity(Time now);
  // What is left of `capacity` while the pause frames of that meter hold the traffic.
  [[nodiscard]] std::uint64_t unpaused(std::uint64_t capacity, Meter frames) const;

  PortSpecPtr spec_;
  Lid lid_;
  Lid sm_lid_;
  LinkState link_ = LinkState::kDown;
  Rate rate_;
  bool has_lid_ = false;
  // The subnet manager has been moved here.
  bool runs_manager_ = false;
  std::optional<std::uint64_t> bus_limit_;
  std::optional<Capacity> leg_capacity_;
  std::uint64_t tx_limit_ = 0;
  Capacity capacity_;
  std::map<Meter, std::pair<EventRate, EventCounter>> pauses_;
};

}  // namespace hcafs::hw
