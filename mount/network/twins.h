#pragma once

#include <map>
#include <string>
#include <vector>

#include "hw/host/host.h"
#include "hw/host/netdev.h"
#include "hw/os/descriptor.h"
#include "mount/network/switchboard.h"

namespace hcafs::mount {

// Keeps a real veth for each simulated netdev, with the same name, index, addresses, MTU and
// carrier, so that the kernel does routes, neighbours, sysctls and sockets for it. The model stays
// the source of truth: requests about a link itself go to the model, and its twin follows.
//
// The far end of each veth lies in the switchboard.
class Twins {
 public:
  // `socket` is a route netlink socket in the host's network namespace. `fabric` is null unless the
  // host is in a cluster, whose hosts reach each other.
  Twins(hw::Host& host, Descriptor socket, Switchboard& switchboard, hw::Fabric* fabric)
      : host_(host), socket_(std::move(socket)), switchboard_(switchboard), fabric_(fabric) {}

  // Brings up lo, makes the twins of the netdevs that exist, and follows the model from then on.
  Status start();
  // Deleting links takes the kernel tens of milliseconds however many they are. So the twins of
  // removed netdevs are deleted together, at the end of the loop's turn.
  [[nodiscard]] bool has_retired() const { return has_retired_; }
  void delete_retired();

  // Call it when the fabric may have split or joined.
  void follow_all();
  // Adds a real link with that address, which no fault of the simulation cuts.
  Status add_management_link(const hw::Address& address);

 private:
  // What the kernel has been told about one twin.
  struct State {
    std::string name;
    std::string mac;
    std::uint32_t mtu = 0;
    bool is_up = false;
    bool has_carrier = false;
    std::vector<hw::Address> addresses;
    hw::Segment segment;
    bool operator==(const State&) const = default;
  };

  struct Twin {
    std::string far_end;
    State state;
  };

  void hear(const hw::Event& event);
  void follow_or_warn(const hw::Netdev& netdev);
  Status follow(const hw::Netdev& netdev);
  Status create(const hw::Netdev& netdev, const std::string& far_end) const;
  Status change_link(std::uint32_t index, const State& before, const State& wanted) const;
  void change_addresses(const hw::Netdev& netdev, const State& before, const State& wanted) const;
  Status retire(std::uint32_t index);

  hw::Host& host_;
  Descriptor socket_;
  Switchboard& switchboard_;
  hw::Fabric* fabric_;
  bool joins_all_ = switchboard_.has_room_to_spare();
  std::map<std::uint32_t, Twin> by_index_;
  bool has_retired_ = false;
  hw::Subscription subscription_;
};

}  // namespace hcafs::mount
