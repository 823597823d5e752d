#pragma once

#include "hw/topology/fabric_adapters.h"
#include "hw/topology/renumbering.h"

namespace hcafs::hw {

// One host of a cluster, before it is built.
struct ClusterMember {
  std::string name;
  // The nodes of the wiring that stand for its adapters.
  Adapters nodes;
  // Its entry of `hosts`. It is nullopt for a host that only a fabric file has.
  std::optional<std::size_t> entry;
  Renumbering renumbering;
};

// The hosts that a simulation may build: those of a topology's `hosts`, and those of a fabric file.
// It never changes.
class Cluster {
 public:
  // The hosts of a fabric file. The first has the adapters `own`, and a topology of its own.
  Cluster(std::shared_ptr<const Wiring> file, Adapters own);
  // `file` is null if the wiring was generated. Otherwise its other hosts follow the members.
  Cluster(std::vector<HostEntry> entries, std::vector<ClusterMember> members,
          std::shared_ptr<const Wiring> file);

  // Whether a topology's `hosts` has described it.
  [[nodiscard]] bool is_described() const { return !entries_.empty(); }
  [[nodiscard]] const std::vector<HostEntry>& entries() const { return entries_; }
  [[nodiscard]] const std::vector<ClusterMember>& members() const;
  [[nodiscard]] const std::vector<std::string>& names() const;

  // Finds a host by its name, in any letter case and with or without its domain.
  [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const;
  // The same, but a host of a fabric file also goes by an adapter's description, GUID or lid:N.
  [[nodiscard]] Result<std::size_t> require(const std::string& name) const;

  // The address of a host on the management network, which is 198.18.0.0/15.
  [[nodiscard]] static Address management_address(std::size_t index);
  // The host that has that management address, or whose topology gives it that address.
  [[nodiscard]] std::optional<std::size_t> host_with(const Gid& ip) const;

  struct Plan {
    Topology topology;
    // The nodes whose cables its adapters take.
    Adapters nodes;
  };
  // `whole` is the topology that has this cluster.
  [[nodiscard]] Result<Plan> plan_of(std::size_t index, const Topology& whole) const;

 private:
  struct Directory {
    std::vector<ClusterMember> members;
    std::vector<std::string> names;
    // By the name in lower case, and by its first label if no other host has that.
    std::map<std::string, std::size_t> indexes;
    std::map<Gid, std::size_t> owners;
  };

  // Most runs with a fabric file never ask for its other hosts, so they are found on first use.
  const Directory& directory() const;

  std::vector<HostEntry> entries_;
  std::shared_ptr<const Wiring> file_;
  mutable Directory directory_;
};

// Gives a topology that has `hosts` its cluster and its wiring. The hosts take their cables from
// `file`, or else from a fabric that is generated for them. `node` names the host that a mount
// shows, which is the first by default. Returns notes for the user.
Result<std::vector<std::string>> plan_cluster(Topology& topology, std::optional<FabricFile> file,
                                              const std::optional<std::string>& node);

}  // namespace hcafs::hw
