#pragma once

#include <string>

#include "hw/fabric/fabric.h"
#include "hw/host/host.h"
#include "hw/sim/faults.h"

namespace hcafs::fs {

// Where in a mount the report is.
constexpr std::string_view kStatusPath = "debug/status.json";

// What `hcafs status --json` prints.
std::string status_report(hw::Host& host, const hw::Fabric& fabric, const Faults& faults);

}  // namespace hcafs::fs
