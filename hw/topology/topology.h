#pragma once

#include <memory>
#include <vector>

#include "hw/fabric/wiring.h"
#include "hw/os/source_text.h"
#include "hw/sim/clock.h"
#include "hw/topology/catalogue.h"

namespace hcafs::hw {
class Host;
}

namespace hcafs::hw {

constexpr std::uint64_t kTopologyVersion = 1;

constexpr std::size_t kMaxHosts = 8192;

class Cluster;
struct Topology;

// One entry of `hosts`.
struct HostEntry {
  std::vector<std::string> names;
  // What each of those hosts is like.
  std::shared_ptr<const Topology> kind;
  std::string origin;
};

// The keys of `fabric` that a topology states.
struct FabricShape {
  std::optional<std::uint32_t> leaves;
  std::optional<std::uint32_t> spines;
  std::optional<std::uint32_t> hosts_per_leaf;
  std::string origin;
};

// A topology file, read and checked. hcafs-topology(5) has the format.
struct Topology {
  struct Group {
    DeviceSpecPtr spec;
    std::size_t count = 1;
    std::string origin;
    // In place of `spec`, where its devices differ.
    std::vector<DeviceSpecPtr> each;
  };

  // How far `populate` has got.
  struct Progress {
    std::size_t reserved_groups = 0;
    // The next device to plug.
    std::size_t group = 0;
    std::size_t index = 0;
    AdapterPtr last;
  };

  HostSpec host;
  std::shared_ptr<Catalogue> catalogue = std::make_shared<Catalogue>();
  std::vector<Group> devices;
  std::vector<SourceLine> setup;
  FabricSpec fabric;
  FabricShape shape;
  // A topology that has hosts has no devices of its own.
  std::vector<HostEntry> hosts;
  // This is set once the hosts have been planned, or a fabric file has been joined.
  std::shared_ptr<const Cluster> cluster;

  // Replaces the spec of each device, in order.
  void edit_devices(const std::function<DeviceSpecPtr(const DeviceSpec&)>& edit);

  // Plugs the devices in. Duplicate names and addresses are detected only here. It parks
  // if devices are left at `deadline`: call it again with the same `progress`.
  Status populate(Host& into, Progress& progress, RealTime deadline) const;
};

Result<Topology> parse_topology(const Source& source);
// `kind` is "presets" or "scenarios".
Result<Source> built_in_source(std::string_view kind, std::string_view name);

}  // namespace hcafs::hw
