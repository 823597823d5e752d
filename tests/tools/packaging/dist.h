#pragma once

#include <unistd.h>

#include <string>

#include "tests/support/shell.h"

namespace hcafs::test {

// A file that tools/dist writes.
inline std::string dist(const std::string& name) { return HCAFS_SOURCE_DIR "/dist/" + name; }

// Returns a command that runs the script on a copy of this machine, in which it may install
// packages.
inline std::string on_scratch_system(const std::string& script) {
  return shell_quoted(HCAFS_SOURCE_DIR "/tests/support/scratch-system") + " bash -ec " +
         shell_quoted(script);
}

// Returns a command that runs the script on a copy of this machine that has the package installed.
inline std::string with_package(const std::string& script) {
  return on_scratch_system("dpkg -i " + dist("hcafs_*.deb") + " > /dev/null\n" + script);
}

}  // namespace hcafs::test

#define REQUIRE_DIST() \
  REQUIRE(access(::hcafs::test::dist("hcafs").c_str(), X_OK) == 0, "tools/dist")
