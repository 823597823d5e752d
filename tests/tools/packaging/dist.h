#pragma once

#include <unistd.h>

#include <string>

#include "tests/support/shell.h"

namespace hcafs::test {

// A file that tools/dist writes.
inline std::string dist(const std::string& name) { return HCAFS_SOURCE_DIR "/dist/" + name; }

}  // namespace hcafs::test

#define REQUIRE_DIST() \
  REQUIRE(access(::hcafs::test::dist("hcafs").c_str(), X_OK) == 0, "tools/dist")
