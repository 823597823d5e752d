#pragma once

#include "hw/host/pointers.h"
#include "hw/host/spec.h"

namespace hcafs::hw {

// Makes a subfunction or a companion from a spec that has the PCI address of `parent`.
Result<AdapterPtr> plug_onto(const AdapterPtr& parent, const DeviceSpec& spec);

// As `devlink port add`, for a subfunction that is activated at once.
Result<AdapterPtr> add_subfunction(const AdapterPtr& parent, std::uint32_t sfnum);

// Null if `parent` has no such subfunction.
AdapterPtr find_subfunction(const Adapter& parent, std::uint32_t sfnum);

}  // namespace hcafs::hw
