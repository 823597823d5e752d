#pragma once

#include <string>
#include <vector>

#include "tests/clients/host_surfaces.h"
#include "tests/support/no_fuse.h"

namespace hcafs::test {

// Runs scripts in network and mount namespaces of their own, which stand for a machine. Tests can
// make and change real links there, and no packet can leave.
class PrivateMachineTest : public HostSurfaceTest {
 protected:
  void SetUp() override {
    HostSurfaceTest::SetUp();
    REQUIRE_ROOT();
  }

  // Gives what the script prints, errors too. The machine has the veth pair real0 and real1.
  // `client WAY` is programs/host_client.py, `links` lists the names that ip shows, and
  // `heard FILE TEXT` waits for a line.
  [[nodiscard]] std::string on_machine(const std::string& script) const {
    const std::string prelude = fmt::format(R"sh(mount -t sysfs sysfs /sys; cd {0}; PATH=$PATH:{2}
ip link set lo up; ip link add real0 up type veth peer name real1; ip link set real1 up
client() {{ /usr/bin/python3 -B {1}/tests/clients/programs/host_client.py $1; }}
links() {{ ip -j link | jq -r '[.[].ifname] | sort | join(" ")'; }}
heard() {{ timeout 20 bash -c 'until grep -sq -- "$1" $0; do :; done' "$@"; }}
ctl() {{ hcafs ctl "$@" > /dev/null; }}
export -f client links heard ctl
)sh",
                                            temp_.path(), HCAFS_SOURCE_DIR, kUnpacked);
    return shell("unshare -mn bash -c " + shell_quoted(prelude + script) + " 2>&1").out;
  }

  // Returns the option for each kind of network that this pass of the tests can have.
  static std::vector<std::string> network_options() {
    if (is_without_fuse()) return {"--network shared"};
    return {"--network shared", "--network own"};
  }

  // The command that runs `script` under `hcafs run`.
  static std::string run(const std::string& script, const std::string& options = "") {
    return fmt::format("hcafs run --clock manual --log-level error {} -- bash -c {}\n", options,
                       shell_quoted(script));
  }
};

}  // namespace hcafs::test
