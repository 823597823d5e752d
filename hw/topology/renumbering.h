#pragma once

#include "hw/topology/topology.h"

namespace hcafs::hw {

// What one host of a cluster has in place of the GUIDs, MACs, LIDs and addresses that its entry
// states. Each map goes from the stated value to the host's own.
struct Renumbering {
  std::map<Guid, Guid> guids;
  std::map<Mac, Mac> macs;
  std::map<Lid, Lid> lids;
  std::map<Gid, Gid> ips;
  // The prefixes that had to be shortened so that all hosts fit one subnet, by the stated address.
  std::map<Gid, std::uint8_t> prefixes;

  void apply_to(Topology& topology) const;
};

// Returns one for each host of the entries, in order. The first host that states a value keeps it.
// Each further host gets the next value that no host has.
Result<std::vector<Renumbering>> renumber_hosts(const std::vector<HostEntry>& entries);

}  // namespace hcafs::hw
