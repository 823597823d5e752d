#pragma once

#include <memory>
#include <vector>

#include "hw/base/source_text.h"
#include "hw/fabric/wiring.h"
#include "hw/topology/catalogue.h"

namespace hcafs::hw {
class Host;
}

namespace hcafs::hw {

constexpr std::uint64_t kTopologyVersion = 1;

// A topology file, read and checked. hcafs-topology(5) has the format.
struct Topology {
  struct Group {
    DeviceSpecPtr spec;
    std::size_t count = 1;
    std::string origin;
    // In place of `spec`, where its devices differ.
    std::vector<DeviceSpecPtr> each;
  };

  HostSpec host;
  std::shared_ptr<Catalogue> catalogue = std::make_shared<Catalogue>();
  std::vector<Group> devices;
  std::vector<SourceLine> setup;
  FabricSpec fabric;

  // Replaces the spec of each device, in order.
  void edit_devices(const std::function<DeviceSpecPtr(const DeviceSpec&)>& edit);

  // Plugs the devices in. Duplicate names and addresses are detected only here.
  Status populate(Host& into) const;
};

Result<Topology> parse_topology(const Source& source);
// `kind` is "presets" or "scenarios".
Result<Source> built_in_source(std::string_view kind, std::string_view name);

}  // namespace hcafs::hw
