#include "tests/support/podman.h"

#include "tests/support/shell.h"

namespace hcafs::test {

std::string podman_command(const std::string& script) {
  const std::string prelude = R"(podman() {
  TMPDIR=/run command podman --root /run/store --runroot /run/state --tmpdir /run/podman \
    --network-config-dir /run/networks --runtime runc --storage-driver vfs \
    --cgroup-manager cgroupfs --events-backend none "$@"
}
start() {
  podman run --rm --pull never --network none --cgroup-parent $cgroup \
    --ulimit nofile=1024:1024 --ulimit nproc=1024:1024 "$@"
}
)";
  return shell_quoted(HCAFS_SOURCE_DIR "/tests/support/isolate") + " 50 bash -ec " +
         shell_quoted(prelude + script);
}

}  // namespace hcafs::test
