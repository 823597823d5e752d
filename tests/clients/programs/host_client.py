"""Uses the kernel log and netlink in the ways that stock clients do not. The argument names the way."""
import ctypes
import errno
import os
import select
import socket
import struct
import subprocess
import sys
from typing import Callable

NETLINK_KOBJECT_UEVENT = 15
NETLINK_RDMA = 20
LIST_LINKS = struct.pack("IHHII16x", 32, 18, 0x301, 1, 0)


def ctl(lines: str) -> None:
    with open("/dev/.hcafs/control", "w") as control:
        control.write(lines + "\n")


def outcome(call: Callable[[], object]) -> object:
    try:
        return call()
    except OSError as error:
        return errno.errorcode[error.errno or 0]


def is_readable(fd: int, seconds: float = 0) -> bool:
    return bool(select.select([fd], [], [], seconds)[0])


def kmsg() -> None:
    fd = os.open("/dev/kmsg", os.O_RDWR | os.O_NONBLOCK)

    def read(size: int = 4096) -> object:
        return outcome(lambda: os.read(fd, size).decode())

    print(read(), end="")
    os.lseek(fd, 0, os.SEEK_END)
    print(is_readable(fd), read())
    ctl(r'clock advance 1.5s' + "\n" + r'log "a\nb\\" level=warn')
    print(is_readable(fd), read(), end="")
    os.write(fd, b"<2>mine\n")
    os.write(fd, b"long")
    print(read(), read(8), read())
    os.lseek(fd, 0, os.SEEK_SET)
    print(str(read()).split(";")[0])
    subprocess.run(["dmesg", "-C"], check=True)
    ctl("log after")
    os.lseek(fd, 0, os.SEEK_DATA)
    print(str(read()).split(";")[1], end="")
    ctl("\n".join(["log " + "x" * 500] * 3000))
    print(read(), len(str(read()).split(";")[1]), os.stat("/dev/.hcafs/syslog").st_size > 1 << 20,
          len(open("/dev/.hcafs/syslog").read()) <= 1 << 20)


def listener(protocol: int, groups: int) -> socket.socket:
    made = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, protocol)
    made.bind((0, groups))
    made.settimeout(20)
    return made


def monitor() -> None:
    rdma = listener(NETLINK_RDMA, 1 << 3)
    udev = listener(NETLINK_KOBJECT_UEVENT, 2)
    # As a daemon does, whose parent has opened the socket.
    ready, go = os.pipe()
    if os.fork() != 0:
        return
    os.close(go)
    os.read(ready, 1)
    ctl("unplug mlx5_1\nplug connectx-6dx")
    print([rdma.recv(4096)[-4] for _ in range(3)])
    while b"ACTION=add" not in (data := udev.recv(4096)) or b"SUBSYSTEM=infiniband\0" not in data:
        pass
    variables = dict(each.split("=") for each in data[40:-1].decode().split("\0"))
    print(data[:7].decode(), variables["NAME"], os.path.isdir("/sys" + variables["DEVPATH"]))


def bond_monitor() -> None:
    rdma = listener(NETLINK_RDMA, 1 << 3)
    ctl("reset mlx5_bond_0")
    while (data := rdma.recv(4096))[-4] != 2 or b"mlx5_bond_0" not in data:
        pass
    print(*[name for name in ("bond0", "ens0np0", "ens1np0") if name.encode() in data])


def unread() -> None:
    links = listener(socket.NETLINK_ROUTE, 1)
    ctl("\n".join(["link mlx5_1 down", "link mlx5_1 up"] * 1000))
    print(outcome(lambda: len(links.recv(9000))), len(links.recv(9000)) > 100)


def names_in(datagram: bytes) -> list[str]:
    return [name for name in ("lo", "ib0") if name.encode() + b"\0" in datagram]


def calls() -> None:
    route = listener(socket.NETLINK_ROUTE, 0)
    route.setblocking(True)
    libc = ctypes.CDLL(None, use_errno=True)

    def many(function: str, buffer: "ctypes.Array[ctypes.c_char]", *rest: object) -> bytes:
        vector = ctypes.create_string_buffer(struct.pack("PN", ctypes.addressof(buffer), len(buffer)))
        header = ctypes.create_string_buffer(struct.pack("PIPNPNiII", 0, 0, ctypes.addressof(vector), 1, 0, 0, 0, 0, 0), 64)
        assert getattr(libc, function)(route.fileno(), header, 1, 0, *rest) == 1
        return buffer.raw[:struct.unpack_from("I", header.raw, 56)[0]]

    room = bytearray(32768)
    receives: list[Callable[[], bytes]] = [
        lambda: os.read(route.fileno(), 32768),
        lambda: bytes(room[:os.readv(route.fileno(), [room])]),
        lambda: route.recv(32768),
        lambda: many("recvmmsg", ctypes.create_string_buffer(32768), None)]
    for receive in receives:
        many("sendmmsg", ctypes.create_string_buffer(LIST_LINKS, 32))
        names: list[str] = []
        while struct.unpack_from("IH", data := receive())[1] != 3:
            names += [name for name in names_in(data) if name not in names]
        print(*names)


def one_link() -> None:
    """Asks for a link once, where ip would first look up its name. Prints the errno, or the name."""
    route = listener(socket.NETLINK_ROUTE, 0)
    name = b"ens0np0\0"
    route.send(struct.pack("IHHII16xHH", 36 + len(name), 18, 1, 1, 0, 4 + len(name), 3) + name)
    data = route.recv(32768)
    kind, code = struct.unpack_from("4xH10xi", data)
    print(errno.errorcode[-code] if kind == 2 else data[36:data.index(0, 36)].decode())


{each.__name__: each for each in (kmsg, monitor, bond_monitor, unread, calls, one_link)}[sys.argv[1]]()
