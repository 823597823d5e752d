#pragma once

#include "hw/data/yaml.h"

namespace hcafs::hw {

// Whether a cluster's host can have that name. It must be fit for a host name and a directory.
Status check_host_name(std::string_view name);

// The names that the keys `name` and `count` of an entry of `hosts` stand for.
Result<std::vector<std::string>> read_host_names(const Yaml& entry);

}  // namespace hcafs::hw
