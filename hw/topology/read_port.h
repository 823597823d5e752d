#pragma once

#include "hw/data/yaml.h"
#include "hw/host/spec.h"

namespace hcafs::hw {

// Applies the keys of `map` to `port`. It skips `link_layer` and `count`, which the caller reads to
// choose the defaults and the number of ports.
Status read_port(PortSpec& port, const Yaml& map);
// Checks that the keys of a finished port are consistent.
Status check_port(const PortSpecPtr& port);

}  // namespace hcafs::hw
