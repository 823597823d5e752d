#pragma once

#include <cstdlib>
#include <string_view>

namespace hcafs::test {

// How often a test of robustness repeats itself: `usual`, or many times that with HCAFS_LONG set.
inline int rounds(int usual) { return secure_getenv("HCAFS_LONG") != nullptr ? 20 * usual : usual; }

// A sanitizer keeps freed memory and adds its own, so figures of memory then say nothing.
inline bool is_sanitized() { return !std::string_view(HCAFS_SANITIZERS).empty(); }

}  // namespace hcafs::test
