#pragma once

#include <string>

#include "hw/base/faults.h"
#include "hw/host/host.h"

namespace hcafs::fs {

// Where in a mount the report is.
constexpr std::string_view kStatusPath = "debug/status.json";

// What `hcafs status --json` prints.
std::string status_report(hw::Host& host, const Faults& faults);

}  // namespace hcafs::fs
