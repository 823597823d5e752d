#pragma once

#include <set>
#include <string>

#include "hw/util/result.h"

namespace hcafs::mount {

// The files by which programs tell one machine from another, and find other machines.
constexpr const char* kIdentityFiles[] = {"/etc/hostname", "/etc/hosts", "/etc/machine-id",
                                          "/proc/sys/kernel/random/boot_id"};

// If the host at kGraftedMount is in a cluster, covers those files with its own. Returns the files
// that it has covered.
Result<std::set<std::string>> show_identity();

}  // namespace hcafs::mount
