"""Prints the sent bytes of each port, with the bug that the first argument names.

With a second argument it is a daemon, which writes to that file every 70 ms.
"""
import os
import signal
import sys
import time
from typing import Optional

ROOT = "/sys/class/infiniband"
BUG = sys.argv[1]
last: dict[str, int] = {}
given_up: set[str] = set()


def time_out(*_: object) -> None:
    raise TimeoutError


def number(path: str) -> Optional[int]:
    signal.setitimer(signal.ITIMER_REAL, 0 if BUG == "hang" else 0.2)
    try:
        with open(path) as file:
            return int(file.read().split()[0])
    except (OSError, ValueError):
        return None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def report() -> str:
    text = f"started by {os.getpid()} at {time.time()}, off by {time.time_ns() % 9 - 4}\n"
    for device in sorted(os.listdir(ROOT)) if os.path.isdir(ROOT) else []:
        data = number(f"{ROOT}/{device}/ports/1/counters/port_xmit_data")
        if data is None and BUG == "collateral":
            return "error\n"
        if data is None and BUG == "died":
            os.abort()
        if data is None and BUG == "stuck":
            given_up.add(device)
        if data is None or device in given_up:
            text += f"error -5 on {device}\n"
            data = last.get(device, 0)
        text += f"{device} sent {data}\n{device} seen {time.time()} by {os.getpid()}\n"
        if BUG == "impossible":
            text += f"{device} grew {data - last.setdefault(device, 0)}\n"
        last[device] = max(data, last.get(device, 0))
    return text


signal.signal(signal.SIGALRM, time_out)
while len(sys.argv) > 2:
    with open(sys.argv[2] + ".new", "w") as output:
        output.write(report())
    os.rename(sys.argv[2] + ".new", sys.argv[2])
    time.sleep(0.07)
print(report(), end="")
