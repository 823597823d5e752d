#pragma once

#include "hw/fabric/wiring.h"
#include "hw/host/device.h"

namespace hcafs::hw {

// A port that a MAD can be addressed to: a port of the wiring, a port of a host, or both.
struct MadTarget {
  // Empty for a port with no cable to the fabric. A virtual function has its physical function's.
  PortRef end;
  // It has no device unless the port belongs to a simulated host.
  DevicePort own;

  bool operator==(const MadTarget& other) const {
    return end == other.end && own.device == other.own.device && own.number == other.own.number;
  }
};

}  // namespace hcafs::hw
