#pragma once

#include "hw/fabric/fabric.h"
#include "hw/verbs/network.h"

namespace hcafs::hw::verbs {

// An enum ib_mtu, as ibv_query_port reports it.
std::uint8_t active_mtu(const DevicePort& port);

// Keeps the engine's Network in step with the model. It runs on the model's thread.
class NetworkFeed {
 public:
  // Hands a change to the engine's thread.
  using Send = std::function<void(std::function<void(Network&)>)>;

  NetworkFeed(Fabric& fabric, Send send);

  void add_device(const DevicePtr& device);
  void remove_device(const Device& device);
  void add_route(const Network::Ends& ends);
  // Returns nullopt if the device has gone.
  [[nodiscard]] std::optional<DevicePort> find(PortId id) const;

 private:
  struct KnownRoute {
    Streams::Course course;
    Route route;
  };

  void hear(const Event& event);
  void refresh();
  [[nodiscard]] Streams::Course course_of(const Network::Ends& ends) const;
  // Brings the route in line with the model, and returns it.
  const Route& update(const Network::Ends& ends, KnownRoute& known) const;

  Fabric& fabric_;
  Send send_;
  std::map<std::uint64_t, DevicePtr> devices_;
  std::map<Network::Ends, KnownRoute> routes_;
  // Null unless a refresh is due at the end of the present change.
  Agenda::Ticket refresh_;
  Subscription subscription_;
};

}  // namespace hcafs::hw::verbs
