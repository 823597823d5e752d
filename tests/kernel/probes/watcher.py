"""Prints what has happened to the first RDMA device: events, marked with !, and changed values."""
import glob
import os
import re
import socket
import struct
import subprocess
import time
from typing import Iterator

from calls import SIMULATED, attempt, read, shell

NETLINK_KOBJECT_UEVENT = 15
NETLINK_RDMA = 20
RDMA_NL_GROUP_NOTIFY = 4


def drain(fd: int) -> Iterator[bytes]:
    while isinstance(data := attempt(lambda: os.read(fd, 9000)), bytes) and data:
        yield data


def attributes(message: bytes) -> Iterator[str]:
    at = 16
    while at < len(message):
        length, kind = struct.unpack_from("HH", message, at)
        yield f"{kind}={message[at + 4:at + length].hex()}"
        at += (length + 3) & ~3


def device_values(device: str) -> dict[str, str]:
    port = device + "/ports/1/"
    values = {"name": os.path.basename(device)}
    for name in "parent", "node_guid", "uevent":
        values[name] = read(f"{device}/{name}")
    for name in "state", "phys_state", "rate", "hw_counters/link_downed":
        values[name] = read(port + name)
    for index in range(8):
        gid = read(f"{port}gids/{index}")
        if gid.strip("0:"):
            more = [read(f"{port}gid_attrs/{kind}/{index}") for kind in ("types", "ndevs")]
            values[f"gid{index}"] = " ".join([gid, *more])
    for name in "operstate", "carrier", "speed", "duplex", "flags", "mtu", "dormant":
        values["net." + name] = read(f"/sys/class/net/{values['parent']}/{name}")
    mtu = re.search(r"active_mtu:\s*(.*)", shell("ibv_devinfo"))
    values["active_mtu"] = mtu[1] if mtu else "None"
    return values


class Watcher:
    def __init__(self) -> None:
        kind = socket.SOCK_RAW | socket.SOCK_NONBLOCK
        self.uevents = socket.socket(socket.AF_NETLINK, kind, NETLINK_KOBJECT_UEVENT)
        self.uevents.bind((0, 1))
        self.notices = socket.socket(socket.AF_NETLINK, kind, NETLINK_RDMA)
        groups = 1 << (RDMA_NL_GROUP_NOTIFY - 1)
        print("bind RDMA notify group:", attempt(lambda: self.notices.bind((0, groups))))
        self.log = os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK)
        os.lseek(self.log, 0, os.SEEK_END)
        self.verbs_events, sink = os.pipe()
        self.verbs = subprocess.Popen(["stdbuf", "-oL", "ibv_asyncwatch"], stdout=sink, stderr=sink)
        os.close(sink)
        # Its first line says that it has the device open.
        self.unprinted = os.read(self.verbs_events, 9000)
        os.set_blocking(self.verbs_events, False)
        self.last: dict[str, str] = {}

    def print_events(self) -> None:
        if SIMULATED:
            subprocess.run(["hcafs", "ctl", "clock", "advance", "1500ms"], check=True,
                           stdout=subprocess.DEVNULL)
        else:
            time.sleep(1.5)
        for data in drain(self.uevents.fileno()):
            head, *words = data.decode().split("\0")
            # Under hcafs, the machine's own uevents arrive too.
            is_ours = re.search(r"infiniband|/virtual/net/(eth[89]|veth-rxe\d)$", head)
            if "SUBSYSTEM=queues" not in words and (not SIMULATED or is_ours):
                print("  ! uevent", *[w for w in words if w and not w.startswith("SEQNUM")])
        for data in drain(self.notices.fileno()):
            print("  ! rdma-notify type", hex(struct.unpack_from("IH", data)[1]), *attributes(data))
        for line in b"".join([self.unprinted, *drain(self.verbs_events)]).decode().splitlines():
            print("  ! async", line.strip())
        self.unprinted = b""
        for data in drain(self.log):
            head, text = data.decode().split("\n")[0].split(";", 1)
            print("  ! kmsg level", head.split(",")[0], text)

    def print_changes(self) -> None:
        self.print_events()
        devices = glob.glob("/sys/class/infiniband/*")
        values = device_values(min(devices)) if devices else {}
        for kind in "verbs", "mad":
            files = sorted(glob.glob(f"/sys/class/infiniband_{kind}/*/ibdev"))
            values[kind] = " ".join(f"{file.split('/')[-2]}={read(file)}" for file in files)
        values["rdma"] = shell("rdma link").replace("\n", "|")
        for key in self.last | values:
            if self.last.get(key) != values.get(key):
                print(f"  {key}: {values.get(key, '(gone)')}")
        self.last = values
