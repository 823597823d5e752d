"""System calls and commands that give their failure as text, for the probes to print."""
import errno
import os
import select
import subprocess
from typing import Callable, TypeVar

T = TypeVar("T")
SIMULATED = "HCAFS_MOUNT" in os.environ


def attempt(call: Callable[[], T]) -> T | str:
    try:
        return call()
    except OSError as error:
        return errno.errorcode[error.errno or 0]


def report(calls: dict[str, Callable[[], object]]) -> None:
    for title, call in calls.items():
        print(f"  {title}: {attempt(call)}")


def shell(command: str) -> str:
    done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          text=True, timeout=60, check=False)
    return done.stdout.strip() + (f" rc={done.returncode}" if done.returncode else "")


def opened(path: str, flags: int, use: Callable[[int], T]) -> T:
    fd = os.open(path, flags)
    try:
        return use(fd)
    finally:
        os.close(fd)


def read(path: str) -> str:
    def escaped(fd: int) -> str:
        return repr(os.read(fd, 9000))[2:-1].removesuffix("\\n")
    return attempt(lambda: opened(path, os.O_RDONLY, escaped))


def write(path: str, data: bytes, flags: int = os.O_WRONLY) -> int | str:
    try:
        return opened(path, flags, lambda fd: attempt(lambda: os.write(fd, data)))
    except OSError as error:
        return "open:" + errno.errorcode[error.errno or 0]


def polled(fd: int) -> list[int]:
    poll = select.poll()
    poll.register(fd)
    return [events for _, events in poll.poll(0)]
