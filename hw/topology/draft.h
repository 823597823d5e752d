#pragma once

#include <map>
#include <set>

#include "hw/data/yaml.h"
#include "hw/host/spec.h"

namespace hcafs::hw {

// A device while it is being described: a driver's keys, then a model's, then a topology's, each
// laid over the one before. Ports are put together last, from the defaults of their link layer.
struct Draft {
  DeviceSpec spec;
  LinkLayer link_layer = LinkLayer::kInfiniBand;
  std::map<LinkLayer, PortSpec> port_defaults;
  // A list or a number; null for one port.
  YamlPtr ports;
  bool ib_stats = false;
  bool states_pci_class = false;
  std::map<std::string, std::vector<YamlPtr>> variants;
  // These make the variant vf for a model that has none, once it is given a total_vfs.
  std::vector<YamlPtr> vf_defaults;
  // The topology has turned the variant vf off.
  bool forbids_vfs = false;

  // Skips `model`, `base` and `count`, which the caller reads.
  Status read(const Yaml& map);
  // An error that belongs to no single key is reported at the line of `where`.
  [[nodiscard]] Result<DeviceSpecPtr> finish(const Yaml& where) const;
};

}  // namespace hcafs::hw
