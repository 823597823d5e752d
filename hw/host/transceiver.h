#pragma once

#include <optional>
#include <string>

#include "hw/host/port.h"

namespace hcafs::hw {

// The optical module in a port's cage.

// In degrees Celsius; nothing while it is out.
std::optional<int> module_temperature(const Port& port);
constexpr int kModuleAlarmTemperature = 80;

// Its memory as SFF-8636 lays it out: the lower page, and upper pages 0 to 3.
std::string module_memory(const Port& port);

}  // namespace hcafs::hw
