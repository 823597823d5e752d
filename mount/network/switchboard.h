#pragma once

#include <map>

#include "hw/fabric/segment.h"
#include "hw/os/descriptor.h"

namespace hcafs::mount {

// The network namespace that holds the far end of every host's veths, where programs do not see
// them. In a cluster it also has a bridge for each segment, so that the kernel carries IP between
// the hosts.
class Switchboard {
 public:
  // `socket` is a route netlink socket in `network`.
  Switchboard(Descriptor network, Descriptor socket)
      : network_(std::move(network)), socket_(std::move(socket)) {}

  [[nodiscard]] const Descriptor& network() const { return network_; }

  // Returns a name for the far end of a veth that is about to be made.
  std::string take_name() { return "far" + std::to_string(++far_ends_); }
  // Call it once that veth exists.
  void adopt(const std::string& far_end) const;

  // Whether the bridges are still far from their limit of 1,023 ports.
  [[nodiscard]] bool has_room_to_spare() const { return far_ends_ < 256; }

  // The near end has a carrier while the far end is up.
  Status set_carrier(const std::string& far_end, bool is_on) const;
  // Moves the far end to the bridge of that segment. An empty name takes it off its bridge.
  Status join(const std::string& far_end, const hw::Segment& segment);

 private:
  Result<std::uint32_t> bridge_of(const std::string& segment);

  Descriptor network_;
  Descriptor socket_;
  std::uint32_t far_ends_ = 0;
  // The bridges' indexes, by the names of their segments.
  std::map<std::string, std::uint32_t> bridges_;
};

}  // namespace hcafs::mount
