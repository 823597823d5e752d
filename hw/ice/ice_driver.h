#pragma once

#include "hw/host/driver.h"
#include "hw/ice/ice.h"

namespace hcafs::hw {

// The PCI driver of an E810, whose ice and irdma halves are modelled step by step.
std::unique_ptr<Driver> make_ice_driver(Adapter& adapter);

// Returns null unless `adapter` is that of a physical function of an E810.
Ice* ice_of(const Adapter& adapter);

}  // namespace hcafs::hw
