#pragma once

#include <map>

#include "hw/counters/flow.h"
#include "hw/counters/meters.h"
#include "hw/host/gid_table.h"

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
  std::uint64_t tx_bits_per_second = 0;
  std::uint64_t rx_bits_per_second = 0;
  // What RDMA uses, as verbs number it: 1 to 5 for 256 to 4096 bytes.
  std::uint8_t active_mtu = 5;
};

// The state of one physical port. It outlasts a reset of the RDMA device. Its PciFunction locks it.
class Port {
 public:
  Port(const DeviceSpec& device, PortNumber number, const PortIdentity& identity);

  [[nodiscard]] PortStatus status(Time now) const;
  // Adds this port's totals to `meters`, as of `meters.time`.
  void add_to(Meters& meters) const;
  [[nodiscard]] LinkState link() const { return link_; }
  // What the link runs at while it is up.
  [[nodiscard]] Rate rate() const { return rate_; }

  // Where no subnet manager is at work, a port has no LID.
  void set_link(LinkState link, bool managed, Time now);
  void set_rate(Rate rate, Time now);
  // For a function that changes its protocol.
  void respecify(const DeviceSpec& device, PortNumber number, const PortIdentity& identity);

  Flow tx;
  Flow rx;
  // The meters that traffic does not move.
  std::map<Meter, UInt128> events;
  // Events that keep happening, by the meter that they are named for.
  std::map<Meter, std::pair<EventCounter, Effects>> recurring;
  GidTable gids;
  std::uint32_t mtu;
  // How many times its issm node is open, which is how a subnet manager announces itself.
  std::uint32_t subnet_managers = 0;
  // Counts link commands, so that a later one calls off the training of an earlier one.
  std::uint64_t link_commands = 0;
  // Only its first netdev has the stated statistics.
  bool had_netdev = false;

 private:
  void update_capacity(Time now);

  PortSpecPtr spec_;
  Lid lid_;
  LinkState link_;
  Rate rate_;
  bool has_lid_;
};

}  // namespace hcafs::hw
