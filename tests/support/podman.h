#pragma once

#include <string>

namespace hcafs::test {

// The shell command that runs a bash script under `isolate`. There `podman` keeps its state to
// itself, and `start` is `podman run` of a container that is removed when it ends.
std::string podman_command(const std::string& script);

}  // namespace hcafs::test
