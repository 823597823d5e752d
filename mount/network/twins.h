#pragma once

#include <map>
#include <string>
#include <vector>

#include "hw/host/host.h"
#include "hw/host/netdev.h"
#include "hw/os/descriptor.h"
#include "hw/sim/event_loop.h"

namespace hcafs::mount {

// Keeps a real veth for each simulated netdev, with the same name, index, addresses, MTU and
// carrier, so that the kernel does routes, neighbours, sysctls and sockets for it. The model stays
// the source of truth: requests about a link itself go to the model, and its twin follows.
//
// The far end of each veth lies in a second network namespace, where programs do not see it. Taking
// the far end down is what takes the twin's carrier away.
class Twins {
 public:
  struct Places {
    // Route netlink sockets in the host's network namespace and in the second one.
    Descriptor near_socket;
    Descriptor far_socket;
    Descriptor far_network;
  };

  Twins(hw::Host& host, Places places) : host_(host), places_(std::move(places)) {}

  // Brings up lo, makes the twins of the netdevs that exist, and follows the model from then on.
  Status start();
  // Deleting links takes the kernel tens of milliseconds however many they are. So the twins of
  // removed netdevs are deleted together, at the end of the loop's turn.
  void delete_in_turns_of(EventLoop& loop);

 private:
  // What the kernel has been told about one twin.
  struct State {
    std::string name;
    std::string mac;
    std::uint32_t mtu = 0;
    bool is_up = false;
    bool has_carrier = false;
    std::vector<hw::Address> addresses;
    bool operator==(const State&) const = default;
  };

  void hear(const hw::Event& event);
  Status follow(const hw::Netdev& netdev);
  Status create(const hw::Netdev& netdev) const;
  Status change_link(std::uint32_t index, const State& before, const State& wanted) const;
  void change_addresses(const hw::Netdev& netdev, const State& before, const State& wanted) const;
  Status retire(std::uint32_t index);
  void delete_retired();

  hw::Host& host_;
  Places places_;
  std::map<std::uint32_t, State> by_index_;
  bool has_retired_ = false;
  hw::Subscription subscription_;
};

}  // namespace hcafs::mount
