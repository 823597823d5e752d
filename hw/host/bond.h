#pragma once

#include <map>
#include <vector>

#include "hw/host/events.h"

namespace hcafs::hw {

// The bond over the functions of one card. Its master is an adapter of its own, which has the RDMA
// device and the traffic. Its legs have the cables.
class Bond {
 public:
  // Null while the master has no netdev.
  [[nodiscard]] AdapterPtr master() const;
  // The legs that have a netdev now, in the order of their PCI functions.
  [[nodiscard]] std::vector<AdapterPtr> legs() const;
  // The leg that an active-backup bond uses. Else null.
  [[nodiscard]] AdapterPtr active_leg() const { return active_leg_.lock(); }

  // The first leg also brings the master into the host.
  Status enslave(const AdapterPtr& leg);
  void set_master(const AdapterPtr& master) { master_ = master; }

  // `member` is the master or a leg.
  void follow_port(const Adapter& member, const Event& event);
  void follow_new_netdev(const Adapter& member);
  void follow_removed_netdev(const Adapter& member);

 private:
  // Brings the master's link and capacity, and the traffic of each leg, in line with the legs'
  // links.
  void settle();
  // The legs that carry traffic now.
  std::vector<AdapterPtr> choose_legs(const Adapter& master);
  void pass_on_settings(const Adapter& leg) const;

  std::weak_ptr<Adapter> master_;
  // By the devfn of the leg's PCI function.
  std::map<std::uint8_t, std::weak_ptr<Adapter>> legs_;
  std::weak_ptr<Adapter> active_leg_;
  bool is_settling_ = false;
};

}  // namespace hcafs::hw
