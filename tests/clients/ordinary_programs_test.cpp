#include "tests/clients/private_machine.h"

namespace hcafs::test {
namespace {

using OrdinaryProgramTest = PrivateMachineTest;

// Programs that have nothing to do with RDMA. Each must succeed, and print the same under hcafs.
// `own_root` starts a shell that may mount, with or without root.
// NOLINTBEGIN(bugprone-suspicious-missing-comma)
constexpr const char* kOrdinaryPrograms[] = {
    "bwrap --ro-bind / / true",
    "bwrap --ro-bind / / --dev /dev --proc /proc --unshare-all sh -c 'ls /dev; cat /proc/net/dev'",
    "bwrap --ro-bind /usr /usr --symlink usr/lib /lib --symlink usr/lib64 /lib64 --ro-bind /proc "
    "/proc /usr/bin/head -qn1 /proc/net/dev /proc/net/tcp",
    "own_root 'mount -t tmpfs none /mnt; cd /mnt; mkdir proc; cp $(which busybox) .; mount --rbind "
    "/proc proc; chroot . /busybox head -qn1 /proc/net/dev /proc/net/unix'",
    "unshare -Urmn sh -c 'mount -t sysfs sysfs /mnt && ls /mnt/class/net'",
    "unshare -Urpfm sh -c 'mount -t proc proc /mnt && cat /mnt/1/comm'",
    "unshare -Urn sh -c 'ip link set lo up; ifconfig -a; ip -br addr; cat /proc/net/if_inet6'",
    "find /dev -path /dev/infiniband -prune -o -path /dev/pts -prune -o -path /dev/shm -prune -o "
    // Without root, /dev/ptmx is a symlink.
    "-type c ! -name ptmx -print 2> /dev/null | sort",
    "script -qec 'test -t 0 && echo a terminal' /dev/null < /dev/null",
    "ethtool --json -k real0",
    "ethtool real0 2> /dev/null",
    "ip -d link show real0; ip -4 addr show lo; ip route get 127.0.0.2; ip rule; ip neigh",
    "busybox ip link show real0",
    "tc qdisc show dev real0",
    "ss -ltn",
    "genl ctrl get name nlctrl",
    "getent hosts localhost",
    "cat /sys/class/net/real0/{address,mtu}; realpath /sys/class/net/real0; lscpu | grep -v MHz",
    "udevadm info -q path /sys/class/mem/null",
    "/usr/bin/python3 -c 'import socket\n"
    "route = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW); route.bind((0, 1))\n"
    "print(route.getsockname() == (__import__(\"os\").getpid(), 1), "
    "socket.socket(fileno=route.detach()).family)\n"
    "udp = socket.socket(type=socket.SOCK_DGRAM); udp.bind((\"127.0.0.1\", 0)); udp.sendto(b\"a\", "
    "udp.getsockname())\n"
    "print(udp.recvfrom(65536) == (b\"a\", udp.getsockname()))'"};
// NOLINTEND(bugprone-suspicious-missing-comma)

// Prints the differences between the programs' outputs and statuses with and without each wrapper.
std::string comparison(const std::vector<std::string>& wrappers) {
  std::string programs = R"sh(export SYSTEMD_DEVICE_VERIFY_SYSFS=0
own_root() { if ((EUID == 0)); then unshare -m sh -ec "$1"; else unshare -Urm sh -ec "$1"; fi; }
)sh";
  for (const char* command : kOrdinaryPrograms)
    programs += fmt::format("echo {}; ({}) 2>&1 || echo FAILED\n", shell_quoted(command), command);
  std::string script =
      fmt::format("programs={}; bash -c \"$programs\" > plain; grep -B3 FAILED plain\n",
                  shell_quoted(programs));
  for (const std::string& wrapper : wrappers)
    script += fmt::format("{} bash -c \"$programs\" | diff -U2 plain -\n", wrapper);
  return script + "echo compared\n";
}

TEST_F(OrdinaryProgramTest, TheyBehaveAsWithoutHcafs) {
  for (const char* program : {"bwrap", "ifconfig"}) REQUIRE_PROGRAM(program);
  const std::string script = "mkdir m; hcafs mount m\n" +
                             comparison({"hcafs run --", "hcafs exec -m m --"}) + "hcafs unmount m";
  EXPECT_EQ(on_machine(script), "compared\n") << "as root";
  EXPECT_EQ(on_machine(as_nobody(temp_, script)), "compared\n") << "without root";
}

TEST_F(OrdinaryProgramTest, FindTellsTheTypesOfDeviceNodes) {
  EXPECT_EQ(
      on_machine("cmp <(find /dev -type b | sort) <(hcafs run -- find /dev -type b | sort)\n" +
                 run("find /dev/infiniband /dev/ptmx -type c | sort | xargs")),
      "/dev/infiniband/uverbs0 /dev/infiniband/uverbs1 /dev/ptmx\n");
}

// The monitor's socket filter compares a hash of the subsystem.
TEST_F(OrdinaryProgramTest, AMonitorOfOneSubsystemHearsRealAndSimulatedDevices) {
  EXPECT_EQ(on_machine("mount -t tmpfs tmpfs /run; mkdir /run/udev; touch /run/udev/control\n" +
                       run(R"(export SYSTEMD_DEVICE_VERIFY_SYSFS=0
stdbuf -oL udevadm monitor -u -k -s net > monitor & heard monitor 'KERNEL - '
ip link add late type bridge; ctl plug connectx-7; heard monitor 'UDEV.*ib1'; kill $!
grep -E '^(KERNEL|UDEV +)\[' monitor | sed -E 's/ *\[.*\// /' | sort)")),
            "KERNEL ib1 (net)\nKERNEL late (net)\nUDEV ib1 (net)\n");
}

}  // namespace
}  // namespace hcafs::test
