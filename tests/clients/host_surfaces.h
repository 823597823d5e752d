#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <string>

#include "tests/support/clients.h"
#include "tests/support/shell.h"

namespace hcafs::test {

// Runs scripts that ask the whole host, with the stock clients.
class HostSurfaceTest : public testing::Test {
 protected:
  static constexpr const char* kUnpacked = HCAFS_SOURCE_DIR "/build/programs/bin";

  void SetUp() override {
    REQUIRE_FUSE();
    for (const char* program : {"dmesg", "ip", "busybox", "ethtool", "lspci", "sensors",
                                "ibv_asyncwatch", "prometheus-node-exporter", "curl", "jq"})
      REQUIRE_PROGRAM(program);
    REQUIRE(
        has_program("udevadm") || access(fmt::format("{}/udevadm", kUnpacked).c_str(), X_OK) == 0,
        "udevadm");
    REQUIRE(shell("/usr/bin/python3 -c 'import psutil'").status == 0, "python3-psutil");
    REQUIRE(access(HCAFS_GO_INTERFACES, X_OK) == 0, "Go and golang-github-vishvananda-netlink-dev");
  }

  // `watch NAME READY COMMAND...` starts a listener and waits until it prints READY. `heard NAME
  // TEXT` waits for a line, and prints it. `metrics PATTERN` scrapes node_exporter, and `client
  // WAY` is programs/host_client.py.
  [[nodiscard]] std::string on_host(const std::string& script,
                                    const std::string& options = "") const {
    return run_script(
        fmt::format(R"sh(PATH=$PATH:{0}; logs={1}; trap 'kill $(jobs -p) 2> /dev/null' EXIT
heard() {{ timeout 20 bash -c 'until grep -sm1 -- "$1" $0; do :; done' $logs/$1 "$2"; }}
watch() {{ stdbuf -oL "${{@:3}}" &> $logs/$1 & heard $1 "$2" > /dev/null; }}
metrics() {{
  [ -e $logs/exporter ] || watch exporter Listening prometheus-node-exporter --web.listen-address=127.0.0.1:{2} --collector.disable-defaults --collector.{{netdev,netclass,ethtool,hwmon}}
  curl -s --noproxy '*' 127.0.0.1:{2}/metrics | grep -E "^node_($1)"
}}
psutil() {{ /usr/bin/python3 -c "import psutil; print($1)"; }}
client() {{ /usr/bin/python3 -B {3}/tests/clients/programs/host_client.py $1; }}
)sh",
                    kUnpacked, temp_.path(), free_port(), HCAFS_SOURCE_DIR) +
            script,
        options);
  }

  [[nodiscard]] std::string topology(const std::string& yaml) const {
    return "--topology " + temp_.write("host.yaml", yaml);
  }

  TempDir temp_;
};

}  // namespace hcafs::test
