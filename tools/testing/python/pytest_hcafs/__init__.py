"""The `hcafs` fixture: a simulated RDMA host or cluster for each test. It runs the hcafs on PATH."""
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any, Iterator, Optional

import pytest

# A command under `hcafs run` finds its host here.
_INNER_MOUNT = Path("/dev/.hcafs")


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


def _output(*words: str) -> str:
    done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                          check=False)
    if done.returncode != 0 and not done.stdout:
        raise HcafsError(done.stderr.strip())
    return done.stdout


def _hcafs(*words: str) -> str:
    return _output(_program(), *words)


def _way() -> str:
    """Returns how a test can get a host here: "mount", "relay" or "surrounding"."""
    return _hcafs("kit-way")


class Node:
    """One host of a mount, whose files are at `path`. The method `node` returns such an object."""

    def __init__(self, mount: Path, trace: Optional[Path], name: Optional[str] = None) -> None:
        self._mount = mount
        self._trace = trace
        self._name = name
        self._path = mount if name is None else mount / "hosts" / name
        # Without FUSE, these words start a program in the host. The list is empty with FUSE.
        self._entry: list[str] = []

    @property
    def path(self) -> Path:
        """The folder of the host's files. Raises HcafsError if this process cannot see it."""
        if "--relay" in self._entry:
            raise HcafsError("this machine cannot mount, so pytest's own process cannot see the "
                             "host's files. Read them with hcafs.run(), or start pytest with "
                             "`hcafs run --clock manual -- pytest`.", "ENOTSUP")
        return self._path

    @path.setter
    def path(self, path: Path) -> None:
        self._path = path

    def _ask(self, *words: str) -> str:
        return _output(*self._entry, _program(), *words)

    def node(self, name: str) -> "Node":
        """Returns a host of the same cluster. Raises HcafsError if there is no such host."""
        status = json.loads(self._ask("status", "-m", str(self._mount), "--node", name, "--json"))
        node = Node(self._mount, self._trace, status["node"])
        node._entry = self._entry
        return node

    def nodes(self) -> list[str]:
        """Returns the sorted names of the cluster's hosts. The list is empty for a single host."""
        if self._entry:
            return self._ask("kit-nodes", "-m", str(self._mount)).splitlines()
        hosts = self._mount / "hosts"
        return sorted(host.name for host in hosts.iterdir()) if hosts.is_dir() else []

    def ctl(self, line: str) -> dict[str, Any]:
        """Runs a control command, and gives its `output`, `notes` and any `data`."""
        reply: dict[str, Any] = json.loads(self._ask("ctl", "-m", str(self._path), "--json", line))
        if not reply["ok"]:
            raise HcafsError(f"{line}: {reply['reason']}", reply["errno"])
        return reply

    def command(self, *words: str) -> list[str]:
        """The words that run a program in the host, as for subprocess.Popen."""
        if not self._entry:
            return [_program(), "exec", "-m", str(self._path), "--", *words]
        if self._name is not None:
            own = json.loads(self._ask("status", "-m", str(self._mount), "--json"))["node"]
            if own != self._name:
                raise HcafsError(f"without FUSE, programs run only on {own}. To run them on "
                                 f"{self._name}, start the host with --node {self._name}.", "ENOTSUP")
        return [*self._entry, *words]

    def run(self, *words: str, timeout: float = 60) -> "subprocess.CompletedProcess[str]":
        return subprocess.run(self.command(*words), capture_output=True, text=True,
                              timeout=timeout, check=False)

    def status(self) -> dict[str, Any]:
        status: dict[str, Any] = json.loads(self._ask("status", "-m", str(self._path), "--json"))
        return status

    def trace(self, **wanted: Any) -> list[dict[str, Any]]:
        """The accesses so far that have those values, such as op="read", device="mlx5_0".

        The fixture returns the accesses to all hosts. A result of `node` returns only its own.
        """
        if self._trace is None:
            raise HcafsError("the host of the surrounding hcafs run has no trace for a single test. "
                             "Give --trace FILE to hcafs run, and read that file.", "ENOTSUP")
        if self._name is not None:
            wanted = {"node": self._name, **wanted}
        lines = self._trace.read_bytes().split(b"\n")[:-1]
        return [entry for entry in map(json.loads, lines) if wanted.items() <= entry.items()]


class Host(Node):
    """A host that is mounted at `path`, on the manual clock unless the options name another.

    On a machine that cannot mount, an `hcafs run` serves the host until `close` is called.
    """

    def __init__(self, folder: Path, *options: str) -> None:
        super().__init__(folder / "mount", folder / "trace")
        self._relay: Optional["subprocess.Popen[bytes]"] = None
        self._log = folder / "log"
        self._path.mkdir()
        clock = [] if any(o.startswith("--clock") for o in options) else ["--clock", "manual"]
        words = [*clock, "--trace", str(self._trace), *options]
        way = _way()
        if way != "surrounding":
            # Always try to mount, because only the attempt shows for certain that it fails.
            try:
                _hcafs("mount", *words, str(self._path))
                return
            except HcafsError:
                if way == "mount":
                    raise
        self._path.rmdir()
        self._path = self._mount = _INNER_MOUNT
        if way == "relay":
            self._start_relay(str(folder.absolute() / "relay"), words)
        else:
            self._use_surrounding_host(options)

    def _start_relay(self, folder: str, options: list[str]) -> None:
        # The relay ends with its standard input, so it does not outlive a pytest that is killed.
        with self._log.open("wb") as log:
            self._relay = subprocess.Popen(
                [_program(), "run", "--no-fuse", *options, "--", _program(), "kit-relay", folder],
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log)
        self._entry = [_program(), "kit-exec", "--relay", folder, "--"]
        if self._relay.stdout is None or not self._relay.stdout.readline():
            self._relay.communicate()
            raise HcafsError("this machine cannot mount, and hcafs run --no-fuse failed: "
                             + self._log.read_text(errors="replace").strip())

    def _use_surrounding_host(self, options: tuple[str, ...]) -> None:
        cause = "pytest is under an hcafs run that has no FUSE, so the test must use that run's host"
        if options:
            raise HcafsError(f"{cause}. Give {' '.join(options)} to hcafs run instead, or start "
                             "pytest without hcafs run.", "ENOTSUP")
        self._trace = None
        self._entry = [_program(), "kit-exec", "--"]
        _refuse_parallel_tests()
        self.ctl("restore")
        if self.status()["clock"] != "paused":
            raise HcafsError(f"{cause}. Give --clock manual to hcafs run.", "ENOTSUP")

    def close(self) -> None:
        if self._relay is not None:
            self._relay.communicate()
            log = self._log.read_text(errors="replace")
            if self._relay.returncode != 0:
                raise HcafsError(f"hcafs run ended with {self._relay.returncode}: {log.strip()}")
            sys.stderr.write(log)
        elif self._entry:
            self.ctl("restore")
        else:
            _hcafs("unmount", str(self._path))


def _refuse_parallel_tests() -> None:
    if int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1")) > 1:
        raise HcafsError("parallel tests cannot share the host of the surrounding hcafs run. "
                         "Start pytest without -n.", "EBUSY")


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


@pytest.fixture
def hcafs_current(request: pytest.FixtureRequest) -> Iterator[Node]:
    """The host that pytest itself runs in, under `hcafs run -- pytest`. It is restored for each test."""
    mount = os.environ.get("HCAFS_MOUNT")
    if mount != str(_INNER_MOUNT):
        pytest.skip("needs hcafs run -- pytest")
    marker = request.node.get_closest_marker("hcafs")
    if marker and marker.args and "hcafs" not in request.fixturenames:
        pytest.fail("hcafs_current cannot apply the options of the marker. Give them to hcafs run.",
                    pytrace=False)
    _refuse_parallel_tests()
    host = Node(_INNER_MOUNT, None)
    if _way() == "surrounding":
        host._entry = [_program(), "kit-exec", "--"]
    host.ctl("restore")
    yield host
    host.ctl("restore")
