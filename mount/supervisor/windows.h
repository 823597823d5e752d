#pragma once

#include <array>

#include "hw/base/descriptor.h"
#include "mount/supervisor/caller.h"

namespace hcafs::mount {

// Seccomp sees a descriptor's number and nothing else. So our sockets get numbers in a few ranges,
// and the filter traps calls only there. Any other descriptor that lands there works, but slowly.
struct Window {
  int first;
  // A power of two that divides `first`, so that one masked comparison matches the window.
  int size;
};

// In order of preference. The first suits select(2), and each ends at a usual RLIMIT_NOFILE. They
// are constants, so a supervisor need not know which process installed a filter.
constexpr std::array<Window, 5> kWindows{
    {{992, 32}, {1984, 64}, {3584, 512}, {15872, 512}, {65024, 512}}};

// Installs `file` in the caller at a free number of a window, past its soft limit if need be.
Result<int> add_in_window(const Caller& call, const Descriptor& file, bool close_on_exec);

}  // namespace hcafs::mount
