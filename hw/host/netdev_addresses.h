#pragma once

#include <optional>
#include <vector>

#include "hw/host/address.h"
#include "hw/sim/agenda.h"
#include "hw/util/result.h"

namespace hcafs::hw {

class Netdev;

// The IP addresses of one netdev, under the rules of the kernel's devinet.c and addrconf.c. They
// are stored in the netdev's address table, which outlasts it.
class NetdevAddresses {
 public:
  explicit NetdevAddresses(Netdev& netdev) : netdev_(netdev) {}

  // In the kernel's order. The link-local address is the last. An IPv4 address that is not the
  // first of its subnet has IFA_F_SECONDARY.
  [[nodiscard]] std::vector<Address> all() const;

  Status add(const Address& address);
  // Adds the address. If the netdev has it already, this takes its lifetimes and its metric.
  Status replace(const Address& address);
  // `address` is one of `all()`. The secondary addresses of its subnet go with a primary one.
  void remove(const Address& address);

  // Call this once the netdev has its first state.
  void start();
  // Emits an event if the link-local address has come or gone. One that has been deleted comes back
  // when the netdev next comes up.
  void follow_link();

 private:
  [[nodiscard]] Gid link_local() const;
  [[nodiscard]] std::optional<Gid> present_link_local() const;
  // Schedules the removal of the next address whose lifetime ends.
  void watch_lifetimes();
  void remove_expired();

  Netdev& netdev_;
  bool has_lost_link_local_ = false;
  // A netdev that leaves its bond gets a link-local address only when it next comes up.
  bool is_up_as_leg_ = false;
  // The link-local address as the events have told of it.
  std::optional<Gid> announced_;
  Agenda::Ticket expiry_;
};

}  // namespace hcafs::hw
