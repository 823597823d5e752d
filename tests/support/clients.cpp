#include "tests/support/clients.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include "tests/support/no_fuse.h"

namespace hcafs::test {

int free_port() {
  const Descriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof(address);
  EXPECT_EQ(bind(probe.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
  getsockname(probe.get(), reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin_port);
}

std::string scrape(const std::string& prefix, const std::string& flags) {
  const std::string address = fmt::format("127.0.0.1:{}", free_port());
  const Child exporter(
      fmt::format("exec {} prometheus-node-exporter --web.listen-address={} "
                  "--collector.disable-defaults --collector.infiniband {}",
                  prefix, address, flags));
  Outcome fetched;
  EXPECT_TRUE(eventually([&] {
    fetched =
        shell(fmt::format("curl -sf --noproxy '*' http://{}/metrics | grep -E "
                          "'^node_(infiniband|scrape_collector_success)'",
                          address));
    return fetched.status == 0;
  }));
  return fetched.out;
}

std::string as_nobody(const TempDir& temp, const std::string& command) {
  // That user may be unable to read the source tree, so the wrapper is copied too.
  const std::string wrapper =
      is_without_fuse() ? fmt::format("install -D -t no-fuse {}/hcafs; PATH=$PWD/no-fuse:$PATH",
                                      shell_quoted(kNoFuseWrapperFolder))
                        : "";
  const std::string script =
      fmt::format(R"(set -e
mkdir -p {0}; mount -t tmpfs -o mode=1777 tmpfs {0}; cd {0}
mknod -m 666 fuse c 10 229; mount --bind fuse /dev/fuse; install -m 755 {1} hcafs
PATH=$PWD:$PATH; {3}
exec setpriv --reuid 65534 --regid 65534 --clear-groups bash -c {2})",
                  temp / "nobody", shell_quoted(program()), shell_quoted(command), wrapper);
  return "unshare -m bash -c " + shell_quoted(script);
}

std::string run_script(const std::string& script, const std::string& options) {
  const std::string clock = options.find("--clock") == std::string::npos ? "--clock manual " : "";
  const std::string prelude = R"(ctl() { hcafs ctl "$@"; }; cd /sys/class/infiniband
hits() { until [ $(hcafs status --json | jq '[.faults[].hits] | add') -ge $1 ]; do :; done; }
)";
  return shell("hcafs run " + clock + options + " -- bash -c " + shell_quoted(prelude + script) +
               " 2>&1")
      .out;
}

}  // namespace hcafs::test
