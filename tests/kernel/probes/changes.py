"""Makes the same changes to rxe0 on eth9, in a guest after setup.sh or under hcafs run."""
import fcntl
import os
import struct
import subprocess
import sys
from functools import partial
from typing import Callable

from calls import SIMULATED, attempt, opened, polled, read, report, shell, write
from watcher import Watcher

DEVICE = "/sys/class/infiniband/rxe0/"
DESCRIPTION = DEVICE + "node_desc"
FIRMWARE = DEVICE + "fw_ver"
STATE = DEVICE + "ports/1/state"
NETDEV = "/sys/class/net/eth9/"
NODES = "/dev/infiniband/"
IB_USER_MAD_REGISTER_AGENT = 0xC01C1B01

if not SIMULATED and "HCAFS_GUEST" not in os.environ:
    sys.exit("This changes the machine, so run it under hcafs run or tools/dev/guest.")
watcher = Watcher()


def step(title: str, real: str, simulated: str | None = "") -> None:
    """Under hcafs, runs `simulated` if there is one. None leaves the step out there."""
    if SIMULATED and simulated is None:
        return
    print("#", title)
    if said := shell(simulated if SIMULATED and simulated else real):
        print("  said:", said)
    watcher.print_changes()


def writes(path: str, *values: bytes) -> None:
    print("# writes to", path)
    for value in values:
        outcome = write(path, value)
        print(f"  {repr(value)[1:40]} ({len(value)}) -> {outcome}; reads {read(path)[:90]}")
    watcher.print_events()


def path_of(fd: int) -> str:
    return os.readlink(f"/proc/self/fd/{fd}").split("/sys")[-1]


def change_link() -> None:
    step("carrier lost", "ip link set peer9 down", "hcafs ctl link rxe0/1 down")
    step("carrier back", "ip link set peer9 up", "hcafs ctl link rxe0/1 up")
    step("admin down", f"echo 0x1002 > {NETDEV}flags")
    step("admin up", f"echo 0x1003 > {NETDEV}flags")
    for verb, address in (("add", "192.0.2.14"), ("add", "2001:db8::1"), ("del", "192.0.2.14"),
                          ("add", "192.0.2.15"), ("del", "2001:db8::1")):
        rest = "/64 dev eth9" + (" nodad" if verb == "add" else "") if ":" in address else "/32 dev eth9"
        step(f"address {verb} {address}", f"ip addr {verb} {address}{rest}")
    for mtu in 9000, 4176, 4175, 2128, 2127, 1104, 1103, 592, 591, 68, 67, 65535, 65536, 1500:
        step(f"mtu {mtu}", f"/bin/echo {mtu} > {NETDEV}mtu")


def write_attributes() -> None:
    writes(DEVICE + "ports/1/hw_counters/lifespan", b"0", b"1", b"4\n", b"5", b"10", b"10000",
           b"10001", b"-1", b"-0", b"+8", b"0x10", b"010", b" 8", b"8 ", b"8\n\n", b"8\0x", b"abc",
           b"\n", b"", b"1e3", b"2147483647", b"2147483648", b"4294967296", b"9" * 30, b"0" * 5000,
           b"12")
    writes(DESCRIPTION, b"hello\n", b"no newline", b"", b"\n", b"a\0b", b"x" * 63, b"y" * 64,
           b"z" * 65, b"w" * 4096, b"v" * 5000, b"\xff\xfe", b"two\nlines\n", b"rxe")
    writes(DEVICE + "uevent", b"add\n", b"change", b"bogus",
           b"change 00000000-0000-0000-0000-000000000001 A=1")
    writes(DEVICE + "power/control", b"on\n", b"bogus", b"auto")
    writes(DEVICE + "power/autosuspend_delay_ms", b"5")
    for name in "ports/1/state", "ports/1/hw_counters/sent_pkts", "parent":
        writes(DEVICE + name, b"1")
    writes(NETDEV + "mtu", b"0x5dc", b"abc", b"-1", b" 1500", b"1500\n")
    for name, value in ("tx_queue_len", b"500"), ("ifalias", b"x"), ("carrier", b"1"), ("speed", b"1"):
        writes(NETDEV + name, value)


def in_turn(*calls: Callable[[], object]) -> Callable[[], object]:
    return lambda: tuple(call() for call in calls)


def try_odd_operations() -> None:
    print("# odd operations")
    umad = NODES + "umad0"
    report({
        "pwrite node_desc at 5": lambda: (
            opened(DESCRIPTION, os.O_WRONLY, lambda fd: os.pwrite(fd, b"ab", 5)), read(DESCRIPTION)),
        "append node_desc": lambda: (
            write(DESCRIPTION, b"cd", os.O_WRONLY | os.O_APPEND), read(DESCRIPTION)),
        "writev node_desc": lambda: (
            opened(DESCRIPTION, os.O_WRONLY, lambda fd: os.writev(fd, [b"r", b"xe"])), read(DESCRIPTION)),
        "truncate node_desc": in_turn(
            lambda: os.truncate(DESCRIPTION, 0), lambda: os.stat(DESCRIPTION).st_size),
        "chmod state 400": in_turn(
            lambda: os.chmod(STATE, 0o400), lambda: oct(os.stat(STATE).st_mode),
            lambda: os.chmod(STATE, 0o444)),
        "chown node_desc": in_turn(
            lambda: os.chown(DESCRIPTION, 1, 1), lambda: os.stat(DESCRIPTION).st_uid,
            lambda: os.chown(DESCRIPTION, 0, 0)),
        "chmod umad0": in_turn(
            lambda: os.chmod(umad, 0o666), lambda: oct(os.stat(umad).st_mode & 0o777),
            lambda: os.chmod(umad, 0o600)),
        "utime": lambda: os.utime(FIRMWARE),
        "access W_OK state": lambda: os.access(STATE, os.W_OK),
        "access X_OK": lambda: os.access(FIRMWARE, os.X_OK),
        "create": lambda: os.open(DEVICE + "x", os.O_CREAT | os.O_WRONLY),
        "mkdir": lambda: os.mkdir(DEVICE + "x"),
        "unlink": lambda: os.unlink(FIRMWARE),
        "listxattr": lambda: os.listxattr(FIRMWARE),
        "getxattr": lambda: os.getxattr(FIRMWARE, "user.a"),
        "fsync": lambda: opened(FIRMWARE, os.O_RDONLY, os.fsync),
        "seek end": lambda: opened(FIRMWARE, os.O_RDONLY, lambda fd: os.lseek(fd, 0, os.SEEK_END)),
        "poll fresh": lambda: opened(STATE, os.O_RDONLY, polled),
        "poll after read": lambda: opened(STATE, os.O_RDONLY, lambda fd: (os.read(fd, 99), polled(fd))),
        "blocks": lambda: (os.stat(FIRMWARE).st_blocks, os.stat(FIRMWARE).st_blksize),
        "st_dev same as /sys/kernel": lambda: os.stat(DEVICE).st_dev == os.stat("/sys/kernel").st_dev,
    })
    uses: dict[str, Callable[[int], object]] = {
        "read 8": lambda fd: os.read(fd, 8),
        "read 400": lambda fd: len(os.read(fd, 400)),
        "write 1": lambda fd: os.write(fd, b"x"),
        "lseek": lambda fd: os.lseek(fd, 0, os.SEEK_SET),
        "poll": polled,
    }
    report({f"{node} {title}": partial(opened, NODES + node, os.O_RDWR | os.O_NONBLOCK, use)
            for node in ("uverbs0", "umad0", "rdma_cm") for title, use in uses.items()})
    watcher.print_events()


def rename_beside_a_second_device() -> None:
    step("second device",
         "ip link add d0 type dummy; ip link set d0 address 52:54:00:00:00:02;"
         "rdma link add rxe1 type rxe netdev d0",
         "hcafs ctl plug rxe name=rxe1 > /dev/null;"
         "echo 0x1002 > /sys/class/net/$(cat /sys/class/infiniband/rxe1/parent)/flags")
    fd = os.open(STATE, os.O_RDONLY)
    step("rename by rdma", "rdma dev set rxe0 name roce9")
    print("  open file after rename:", attempt(lambda: os.pread(fd, 99, 0)), path_of(fd))
    now = "roce9"
    for wanted in "roce9", "rxe1", "a" * 63, "a" * 64, "a b", "a%d", "rxe0":
        said = shell(f"rdma dev set '{now}' name '{wanted}'")
        names = sorted(os.listdir("/sys/class/infiniband"))
        print("  rename to", wanted, "->", said or "ok", names)
        now = next(name for name in names if name != "rxe1")
    watcher.print_changes()
    step("rdma link delete", "rdma link delete rxe1", "rdma link delete rxe1 || hcafs ctl unplug rxe1")


def change_netdev() -> None:
    step("vlan with an address", "ip link add link eth9 name eth9.5 type vlan id 5;"
         "ip link set eth9.5 up; ip addr add 198.51.100.1/24 dev eth9.5", None)
    step("vlan removed", "ip link del eth9.5", None)
    step("new MAC", "ip link set eth9 address 52:54:00:12:34:99")
    step("old MAC", "ip link set eth9 address 52:54:00:12:34:56")
    for title, old, new in ("netdev renamed", "eth9", "eth8"), ("netdev renamed back", "eth8", "eth9"):
        step(title, f"ip link set {old} down; ip link set {old} name {new}; ip link set {new} up")


def delete_while_open() -> None:
    unread = os.open(STATE, os.O_RDONLY)
    begun = os.open(STATE, os.O_RDONLY)
    os.read(begun, 2)
    writable = os.open(DESCRIPTION, os.O_WRONLY)
    folder = os.open(DEVICE + "ports/1", os.O_DIRECTORY)
    umad = os.open(NODES + "umad0", os.O_RDWR | os.O_NONBLOCK)
    uverbs = os.open(NODES + "uverbs0", os.O_RDWR | os.O_NONBLOCK)

    print("# delete, with files and a verbs context open")
    deletion = subprocess.Popen("hcafs ctl unplug rxe0" if SIMULATED else "rdma link delete rxe0", shell=True)
    try:
        deletion.wait(30 if SIMULATED else 4)
    except subprocess.TimeoutExpired:
        pass
    print("  delete still blocked after 4 s:", deletion.poll() is None,
          "; class", sorted(os.listdir("/sys/class/infiniband")), "; dev", sorted(os.listdir(NODES)),
          "; watcher alive", watcher.verbs.poll() is None)
    watcher.print_events()
    get_context = struct.pack("IHHQ", 0, 4, 2, 0)
    print("  uverbs poll", polled(uverbs), "write", attempt(lambda: os.write(uverbs, get_context)))
    watcher.verbs.terminate()
    watcher.verbs.wait()
    os.close(uverbs)
    print("  after closing the verbs files:", deletion.wait(30))
    watcher.print_changes()

    agent = bytearray(struct.pack("I4IBBB3sBx", 0, 0, 0, 0, 0, 1, 4, 1, b"", 0))
    report({
        "read unread": lambda: os.read(unread, 99),
        "read the rest": lambda: os.read(begun, 99),
        "pread 0": lambda: os.pread(begun, 99, 0),
        "lseek": lambda: os.lseek(unread, 0, os.SEEK_SET),
        "write": lambda: os.write(writable, b"x"),
        "fstat": lambda: (os.fstat(unread).st_nlink, os.fstat(unread).st_size),
        "poll": lambda: polled(unread),
        "listdir": lambda: os.listdir(folder),
        "fstat dir": lambda: os.fstat(folder).st_nlink,
        "openat": lambda: os.open("state", os.O_RDONLY, dir_fd=folder),
        "openat never seen": lambda: os.open("sm_sl", os.O_RDONLY, dir_fd=folder),
        "reopen by /proc": lambda: os.open(f"/proc/self/fd/{unread}", os.O_RDONLY),
        "link": lambda: path_of(unread),
        "umad read": lambda: os.read(umad, 400),
        "umad poll": lambda: polled(umad),
        "umad register": lambda: fcntl.ioctl(umad, IB_USER_MAD_REGISTER_AGENT, agent),
    })
    step("add again", "rdma link add rxe0 type rxe netdev eth9",
         "hcafs ctl plug rxe name=rxe0 > /dev/null")
    print("  old file:", attempt(lambda: os.pread(unread, 99, 0)),
          "; rdma dev:", shell("rdma dev | cut -d: -f1,2 | xargs"))


step("start", "true")
change_link()
write_attributes()
try_odd_operations()
rename_beside_a_second_device()
change_netdev()
delete_while_open()
