#pragma once

#include <map>
#include <set>
#include <vector>

#include "hw/host/events.h"

namespace hcafs::hw {

// The bond over the functions of one card. Its master is an adapter of its own, which has the RDMA
// device and the traffic. Its legs have the cables. mlx5 makes one RDMA device only while every
// function is in the bond. While the bond is split, each function has an RDMA device of its own.
class Bond {
 public:
  // Null while the master has no netdev.
  [[nodiscard]] AdapterPtr master() const;
  // The legs that have a netdev now, in the order of their PCI functions.
  [[nodiscard]] std::vector<AdapterPtr> legs() const { return functions(false); }
  // Likewise, the functions that have left the bond.
  [[nodiscard]] std::vector<AdapterPtr> former_legs() const { return functions(true); }
  [[nodiscard]] bool has_released(const Adapter& function) const;
  [[nodiscard]] bool is_split() const { return !released_.empty(); }
  // The leg that an active-backup bond uses. Else null.
  [[nodiscard]] AdapterPtr active_leg() const { return active_leg_.lock(); }

  // The first leg also brings the master into the host.
  Status enslave(const AdapterPtr& leg);
  void set_master(const AdapterPtr& master) { master_ = master; }
  // For these two, the master and the function must each have a netdev. As in the bonding driver,
  // a netdev is set down when it leaves, and is set up when it joins.
  void release(Adapter& leg);
  void take_back(Adapter& function);

  // `member` is the master or a leg.
  void follow_port(const Adapter& member, const Event& event);
  void follow_new_netdev(const Adapter& member);
  void follow_removed_netdev(const Adapter& member);

 private:
  [[nodiscard]] std::vector<AdapterPtr> functions(bool are_released) const;
  // Replaces the bond's RDMA device with those of the functions, or the other way round.
  void replace_devices() const;
  // Brings the master's link and capacity, and the traffic of each leg, in line with the legs'
  // links.
  void settle();
  // The legs that carry traffic now.
  std::vector<AdapterPtr> choose_legs(const Adapter& master);
  static void pass_on_settings(const Adapter& leg);

  std::weak_ptr<Adapter> master_;
  // By the devfn of the leg's PCI function.
  std::map<std::uint8_t, std::weak_ptr<Adapter>> legs_;
  std::set<std::uint8_t> released_;
  std::weak_ptr<Adapter> active_leg_;
  bool is_settling_ = false;
};

}  // namespace hcafs::hw
