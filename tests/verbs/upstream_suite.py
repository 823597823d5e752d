"""Runs rdma-core's own tests on a simulated device, each in a process of its own.

Usage: upstream_suite.py FOLDER DEVICE [PREFIX...]

FOLDER has the tests as Debian ships them. This prints a line for each test, with its outcome.
"""

import gzip
import os
import pathlib
import signal
import sys
import tempfile
import unittest


def unpack(source, package):
    package.mkdir()
    for file in source.iterdir():
        text = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        (package / file.name.removesuffix(".gz")).write_bytes(text)


def cases_in(suite):
    for each in suite:
        yield from cases_in(each) if isinstance(each, unittest.TestSuite) else [each]


def run_alone(case):
    child = os.fork()
    if child == 0:
        os.setpgid(0, 0)
        signal.alarm(60)
        result = unittest.TestResult()
        unittest.TestSuite([case]).run(result)
        for _, trace in result.errors + result.failures:
            print(case.id(), trace, file=sys.stderr, flush=True)
        for _, reason in result.skipped:
            print(case.id(), "is skipped:", reason, file=sys.stderr, flush=True)
        os._exit(1 if not result.wasSuccessful() else 2 if result.skipped else 0)
    return {0: "pass", 2: "skip"}.get(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), "fail")


def main():
    source, device, *prefixes = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        unpack(pathlib.Path(source), pathlib.Path(folder, "tests"))
        os.chdir(folder)
        sys.path[:0] = [folder, folder + "/tests"]
        sys.argv[1:] = ["--dev", device]
        __import__("args_parser").parser.parse_args()
        for case in cases_in(unittest.defaultTestLoader.loadTestsFromModule(__import__("tests"))):
            name = case.id().removeprefix("tests.")
            if name.startswith(tuple(prefixes or [""])):
                print(run_alone(case), name, flush=True)


if __name__ == "__main__":
    main()
