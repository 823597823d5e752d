"""walk.py PATH...: a line for each entry, with its mode, links, size, and bytes or errno."""
import os
import stat
import sys

from calls import attempt, opened


def contents(path: str) -> str:
    def read(fd: int) -> str:
        data = attempt(lambda: os.read(fd, 65536))
        return "read:" + data if isinstance(data, str) else repr(data)[1:]
    found = attempt(lambda: [opened(path, os.O_RDONLY, read)])
    return "open:" + found if isinstance(found, str) else found[0]


def describe(path: str) -> str:
    status = attempt(lambda: os.lstat(path))
    if isinstance(status, str):
        return "lstat:" + status
    head = f"{stat.filemode(status.st_mode)} n={status.st_nlink} size={status.st_size}"
    if stat.S_ISLNK(status.st_mode):
        return f"{head} -> {os.readlink(path)}"
    if stat.S_ISCHR(status.st_mode):
        return f"{head} {os.major(status.st_rdev)}:{os.minor(status.st_rdev)}"
    if stat.S_ISDIR(status.st_mode) or path.startswith("/dev"):
        return head
    return f"{head} {contents(path)}"


def walk(path: str) -> None:
    description = describe(path)
    if not description.startswith("d"):
        print(path, description)
        return
    names = os.listdir(path)
    print(path, description, f"[{len(names)}]", " ".join(names[:60 if len(names) < 100 else 8]))
    if len(names) <= 100 or not all(name.isdigit() for name in names):
        for name in sorted(names):
            walk(f"{path}/{name}")
        return
    # In a table, a run of equal files is one line.
    last = None
    for name in sorted(names, key=int):
        description = describe(f"{path}/{name}")
        if description != last:
            print(f"{path}/{name}..", description)
        last = description


for argument in sys.argv[1:]:
    walk(argument)
