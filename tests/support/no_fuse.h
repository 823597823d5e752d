#pragma once

#include <cstdlib>

namespace hcafs::test {

// This folder holds a script named hcafs, which adds --no-fuse to `run` and `audit`.
constexpr const char* kNoFuseWrapperFolder = HCAFS_SOURCE_DIR "/tests/support/no-fuse";

// Returns true in the second pass of the client tests, in which every shell finds that script
// first.
inline bool is_without_fuse() { return secure_getenv("HCAFS_TEST_NO_FUSE") != nullptr; }

}  // namespace hcafs::test
