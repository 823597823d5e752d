"""Uses the kernel log and netlink in the ways that stock clients do not. The argument names the way."""
import ctypes
import errno
import os
import random
import resource
import select
import socket
import stat
import struct
import subprocess
import sys
import threading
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


def renames() -> None:
    """Prints the types of the events that `rdma monitor` would show."""
    rdma = listener(NETLINK_RDMA, 1 << 3)
    ctl("rename mlx5_1 rail\nnetdev ens0np0 rename lan\nunbind mlx5_core.eth.1\nbind mlx5_core.eth.1")
    print([rdma.recv(4096)[-4] for _ in range(4)])


def bond_monitor() -> None:
    rdma = listener(NETLINK_RDMA, 1 << 3)
    ctl("reset mlx5_bond_0")
    while (data := rdma.recv(4096))[-4] != 2 or b"mlx5_bond_0" not in data:
        pass
    print(*[name for name in ("bond0", "ens0np0", "ens1np0") if name.encode() in data])


def unread() -> None:
    links = listener(socket.NETLINK_ROUTE, 1)
    ctl("\n".join(["link mlx5_1 down", "link mlx5_1 up"] * 4000))
    heard = 0
    while struct.unpack_from("4xH", data := links.recv(9000))[0] != 2:
        heard += 1
    ctl("link mlx5_1 down")
    print(100 < heard < 8000, errno.errorcode[-struct.unpack_from("16xi", data)[0]], b"ens0np0" in links.recv(9000))


def closed_listeners() -> None:
    """Prints how many more descriptors the process $DAEMON holds afterwards."""
    def held() -> int:
        ctl("clock")
        return len(os.listdir(f"/proc/{os.environ['DAEMON']}/fd"))

    before = held()
    for _ in range(1000):
        listener(socket.NETLINK_ROUTE, 1).close()
    print(held() - before)


def descriptor_race() -> None:
    """Files come and go at every number while another thread keeps opening netlink sockets."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (4096, 4096))
    files = [os.open("/proc/self/exe", os.O_RDONLY) for _ in range(1500)]

    def resolve() -> None:
        for _ in range(2000):
            socket.getaddrinfo("127.0.0.1", 80, flags=socket.AI_ADDRCONFIG)

    resolver = threading.Thread(target=resolve)
    resolver.start()
    replaced = 0
    choices = random.Random(1)
    while resolver.is_alive():
        at = choices.randrange(950, 1050)
        os.close(files[at])
        os.sched_yield()
        files[at] = os.open("/proc/self/exe", os.O_RDONLY)
        os.sched_yield()
        replaced += not stat.S_ISREG(os.fstat(files[at]).st_mode)
    print(replaced, "replaced")


def mtu_request(name: str, mtu: int) -> bytes:
    attributes = struct.pack("HH16sHHI", 20, 3, name.encode(), 8, 4, mtu)
    return struct.pack("IHHII16x", 32 + len(attributes), 19, 5, 1, 0) + attributes


def acknowledgement(route: socket.socket) -> str:
    return errno.errorcode.get(-struct.unpack_from("16xi", route.recv(4096))[0], "ok")


def both_kinds() -> None:
    """Sends one datagram that changes a simulated link, a real one, and one that does not exist."""
    route = listener(socket.NETLINK_ROUTE, 0)
    route.send(mtu_request("ens0np0", 1300) + mtu_request("real0", 1300) + mtu_request("none", 1300))
    print(*[acknowledgement(route) for _ in range(3)])


def dropped_rights() -> None:
    """Opens a socket as root, and uses it as nobody."""
    route = listener(socket.NETLINK_ROUTE, 0)
    os.setresuid(65534, 65534, 65534)
    ctypes.CDLL(None).prctl(4, 1)  # PR_SET_DUMPABLE
    route.send(mtu_request("real0", 1300))
    print(acknowledgement(route), outcome(lambda: route.setsockopt(270, 8, 1)),  # NETLINK_LISTEN_ALL_NSID
          outcome(lambda: socket.socket().bind(("192.0.2.10", 80))))


def no_reply() -> None:
    route = listener(socket.NETLINK_ROUTE, 0)
    for mtu in range(1381, 1401):
        route.send(mtu_request("real0", mtu))
    os._exit(0)


def exited_sender() -> None:
    """A child with no capabilities sends a request, which waits behind others until the child has gone."""
    route = listener(socket.NETLINK_ROUTE, 0)
    for mtu in range(1300, 1400):
        route.send(mtu_request("real1", mtu))
    if os.fork() == 0:
        ctypes.CDLL(None).capset(struct.pack("Ii", 0x20080522, 0), bytes(24))
        route.send(mtu_request("real0", 1300))
        os._exit(0)
    os.wait()


def burst() -> None:
    """Counts the deleted routes, which the kernel announces all at once, up to a change of the MTU."""
    routes = listener(socket.NETLINK_ROUTE, 1 | 0x400)
    subprocess.run("ip link set real0 down; ip link set real0 mtu 1401", shell=True, check=True)
    heard = 0
    while struct.pack("HHI", 8, 4, 1401) not in (data := routes.recv(9000)):
        heard += socket.inet_pton(socket.AF_INET6, "2001:db8::")[:4] in data
    print(heard)


def listening() -> None:
    with socket.create_server(("192.0.2.10", 4000)):
        print(subprocess.check_output(["ss", "-Hltn"], text=True).split()[3])


def other_port() -> None:
    with socket.create_server(("::", 4000), family=socket.AF_INET6):
        socket.socket(socket.AF_INET6).bind(("2001:db8::7", 0))
        print(outcome(lambda: socket.socket(socket.AF_INET6).connect(("2001:db8::7", 4000))))


def bound_device() -> None:
    print(outcome(lambda: socket.socket().setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"ib0")))


def tcp() -> None:
    """Connects to each address of ens0np0, with the server bound to it and then to every address."""
    for family, name in (socket.AF_INET, "192.0.2.10"), (socket.AF_INET6, "fe80::ba59:9fff:fe91:6f01%ens0np0"):
        def address(host: str, port: int) -> tuple[str, int]:
            return socket.getaddrinfo(host, port, family)[0][4]  # type: ignore[return-value]

        for bound in "0.0.0.0" if family == socket.AF_INET else "::", name:
            server = socket.create_server(address(bound, 0), family=family)
            client = socket.socket(family)
            client.connect(address(name, server.getsockname()[1]))
            client.send(b"hello")
            print(server.getsockname()[0], server.accept()[0].recv(5).decode())
        print(client.getpeername() == server.getsockname(), outcome(lambda: socket.socket(family).connect(address(name, 1))))
    print(outcome(lambda: socket.socket().bind(("192.0.2.11", 0))))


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


{each.__name__: each for each in (kmsg, monitor, renames, bond_monitor, unread, calls, one_link, closed_listeners,
                                   descriptor_race, both_kinds, dropped_rights, bound_device, tcp, no_reply,
                                   exited_sender, burst, listening, other_port)}[sys.argv[1]]()
