#pragma once

#include <optional>
#include <unordered_set>
#include <vector>

#include "hw/host/lid_pool.h"
#include "hw/host/spec.h"
#include "hw/util/numbers.h"

namespace hcafs::hw {

struct PortIdentity {
  Guid guid;
  Mac mac;
  // What a subnet manager gives the port; 0 where there is none.
  Lid lid = 0;
};

struct Identity {
  Guid node_guid;
  Guid sys_image_guid;
  std::vector<PortIdentity> ports;
};

// These give the value that a node of a cluster has in place of a lone host's value. Zero stays
// zero, and a GUID that is made from a MAC still matches that MAC.

// A vendor's prefix leaves 24 bits, which is too few for a large cluster. The result is therefore a
// locally administered address, and its other 46 bits depend on the node.
Mac on_node(Mac mac, const NodeKey& node);
// The vendor's prefix stays, and the other 40 bits depend on the node.
Guid on_node(Guid guid, const NodeKey& node);

// Numbered nodes start their LIDs this far apart.
constexpr std::uint32_t kLidsOfANode = 64;
std::uint32_t first_lid_of(const NodeKey& node);

// Makes GUIDs, MACs and LIDs: unique on the host, and the same for the same seed and order.
class IdentitySource {
 public:
  IdentitySource(const HostSpec& host, LidPool& lids);

  // Keeps the values that `spec` states from being made for anything else.
  void reserve(const DeviceSpec& spec);

  // `card` is the system image GUID of the card that the function joins.
  Identity make(const DeviceSpec& spec, std::optional<Guid> card);
  void release(const DeviceSpec& spec, const Identity& identity);

 private:
  PortIdentity next(const DeviceSpec& spec);

  std::optional<NodeKey> node_;
  std::uint32_t serial_;
  LidPool* lids_;
  // GUIDs and MACs that are stated or in use.
  std::unordered_set<std::uint64_t> taken_;
};

}  // namespace hcafs::hw
