#pragma once

#include <cstdlib>

namespace hcafs::test {

// How often a test of robustness repeats itself: `usual`, or many times that with HCAFS_LONG set.
inline int rounds(int usual) { return secure_getenv("HCAFS_LONG") != nullptr ? 20 * usual : usual; }

}  // namespace hcafs::test
