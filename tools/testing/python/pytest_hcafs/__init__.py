"""The `hcafs` fixture: a simulated RDMA host or cluster for each test. It runs the hcafs on PATH."""
import json
import shutil
import subprocess
from pathlib import Path
from typing import Any, Iterator, Optional

import pytest


class HcafsError(Exception):
    """A refusal, with its reason. `errno` is a name such as ENOENT, or None."""

    def __init__(self, reason: str, errno: Optional[str] = None) -> None:
        super().__init__(reason)
        self.errno = errno


def _program() -> str:
    found = shutil.which("hcafs")
    if found is None:
        raise HcafsError("the program hcafs is not on the PATH. The package pytest-hcafs does not "
                         "include it: install hcafs, or add its folder to the PATH.", "ENOENT")
    return str(Path(found).absolute())


def _hcafs(*words: str) -> str:
    done = subprocess.run([_program(), *words], capture_output=True, text=True, check=False)
    if done.returncode != 0 and not done.stdout:
        raise HcafsError(done.stderr.strip())
    return done.stdout


class Node:
    """One host of a mount, whose files are at `path`. The method `node` returns such an object."""

    def __init__(self, mount: Path, trace: Path, name: Optional[str] = None) -> None:
        self.path = mount if name is None else mount / "hosts" / name
        self._mount = mount
        self._trace = trace
        self._name = name

    def node(self, name: str) -> "Node":
        """Returns a host of the same cluster. Raises HcafsError if there is no such host."""
        status = json.loads(_hcafs("status", "-m", str(self._mount), "--node", name, "--json"))
        return Node(self._mount, self._trace, status["node"])

    def nodes(self) -> list[str]:
        """Returns the sorted names of the cluster's hosts. The list is empty for a single host."""
        hosts = self._mount / "hosts"
        return sorted(host.name for host in hosts.iterdir()) if hosts.is_dir() else []

    def ctl(self, line: str) -> dict[str, Any]:
        """Runs a control command, and gives its `output`, `notes` and any `data`."""
        reply: dict[str, Any] = json.loads(_hcafs("ctl", "-m", str(self.path), "--json", line))
        if not reply["ok"]:
            raise HcafsError(f"{line}: {reply['reason']}", reply["errno"])
        return reply

    def command(self, *words: str) -> list[str]:
        """The words that run a program in the host, as for subprocess.Popen."""
        return [_program(), "exec", "-m", str(self.path), "--", *words]

    def run(self, *words: str, timeout: float = 60) -> "subprocess.CompletedProcess[str]":
        return subprocess.run(self.command(*words), capture_output=True, text=True,
                              timeout=timeout, check=False)

    def status(self) -> dict[str, Any]:
        status: dict[str, Any] = json.loads(_hcafs("status", "-m", str(self.path), "--json"))
        return status

    def trace(self, **wanted: Any) -> list[dict[str, Any]]:
        """The accesses so far that have those values, such as op="read", device="mlx5_0".

        The fixture returns the accesses to all hosts. A result of `node` returns only its own.
        """
        if self._name is not None:
            wanted = {"node": self._name, **wanted}
        lines = self._trace.read_bytes().split(b"\n")[:-1]
        return [entry for entry in map(json.loads, lines) if wanted.items() <= entry.items()]


class Host(Node):
    """A host that is mounted at `path`, on the manual clock unless the options name another."""

    def __init__(self, folder: Path, *options: str) -> None:
        super().__init__(folder / "mount", folder / "trace")
        self.path.mkdir()
        clock = [] if any(o.startswith("--clock") for o in options) else ["--clock", "manual"]
        _hcafs("mount", *clock, "--trace", str(self._trace), *options, str(self.path))

    def close(self) -> None:
        _hcafs("unmount", str(self.path))


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "hcafs(*options): options of the host, as for hcafs mount")


@pytest.fixture
def hcafs(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Host]:
    marker = request.node.get_closest_marker("hcafs")
    try:
        host = Host(tmp_path_factory.mktemp("hcafs"), *map(str, marker.args if marker else ()))
    except HcafsError as error:
        # The cause is in the machine or in the marker, so a traceback of this plugin would not help.
        raise pytest.fail.Exception(f"cannot start a host: {error}", pytrace=False) from None
    yield host
    host.close()
