#pragma once

#include "hw/host/spec.h"
#include "hw/topology/yaml.h"

namespace hcafs::hw {

// Lays the keys of `map` over `port`. It passes over `link_layer` and `count`, which say which
// defaults apply and how often.
Status read_port(PortSpec& port, const Yaml& map);
// Whether the keys of a finished port go together.
Status check_port(const PortSpecPtr& port);

Result<Guid> read_guid(const Yaml& value);

}  // namespace hcafs::hw
