#pragma once

#include <optional>
#include <unordered_set>
#include <vector>

#include "hw/base/numbers.h"
#include "hw/host/lid_pool.h"
#include "hw/host/spec.h"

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

// Makes GUIDs, MACs and LIDs: unique on the host, and the same for the same seed and order.
class IdentitySource {
 public:
  explicit IdentitySource(const HostSpec& host);

  // Keeps the values that `spec` states from being made for anything else.
  void reserve(const DeviceSpec& spec);
  void reserve_lid(Lid lid, std::uint8_t lmc) { lids_.reserve(lid, lmc); }
  Lid take_lid() { return lids_.take(0); }
  // `card` is the system image GUID of the card that the function joins.
  Identity make(const DeviceSpec& spec, std::optional<Guid> card);
  void release(const DeviceSpec& spec, const Identity& identity);

 private:
  PortIdentity next(const DeviceSpec& spec);

  std::uint32_t serial_;
  LidPool lids_;
  // GUIDs and MACs that are stated or in use.
  std::unordered_set<std::uint64_t> taken_;
};

}  // namespace hcafs::hw
