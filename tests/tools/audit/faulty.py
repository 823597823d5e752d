"""An exporter that has one usual bug, or none.

Usage: faulty.py BUG FORMAT [PORT]. With a port it is a daemon, which reads the host each time that
a client connects.
"""
import glob
import json
import os
import socket
import sys
import time
from typing import Any, Optional

ROOT = "/sys/class/infiniband"
BUG, FORMAT = sys.argv[1:3]
IS_DAEMON = len(sys.argv) > 3
Row = tuple[str, int, dict[str, float]]
earlier: dict[str, tuple[float, float]] = {}
states: dict[str, Optional[float]] = {}
highest: dict[str, float] = {}
last_values: dict[str, float] = {}
given_up: dict[str, Optional[float]] = {}
last_rows: dict[tuple[str, int], Row] = {}


def ports() -> list[tuple[str, int]]:
    paths = sorted(glob.glob(f"{ROOT}/*/ports/{'1' if BUG == 'first-port' else '*'}"))
    if BUG == "first-function":
        paths = [path for path in paths if os.readlink(f"{path}/../../device").endswith(".0")]
    return [(path.split("/")[-3], int(path.split("/")[-1])) for path in paths]


def number(device: str, port: int, name: str) -> Optional[float]:
    path = f"{ROOT}/{device[:6] if BUG == 'prefix' else device}/ports/{port}/{name}"
    if path in given_up:
        return given_up[path]
    try:
        with open(path) as file:
            last_values[path] = float(file.read().split()[0].rstrip(":"))
        return last_values[path]
    except (OSError, ValueError):
        if BUG == "gives-up":
            given_up[path] = last_values.get(path)
        if BUG == "traceback":
            raise
        return 0 if BUG == "zero" else None


def throughput(key: str, sent: float) -> Optional[float]:
    now = time.monotonic()
    then, before = earlier.get(key, (None, 0))
    earlier[key] = (now, sent)
    if then is None or (sent < before and BUG != "spike"):
        return None
    return abs(sent - before) * (32 if BUG == "width" else 8) / (now - then)


def row(device: str, port: int) -> Row:
    key = f"{device}/{port}"
    sent, received = (number(device, port, f"counters/port_{way}_data") for way in ("xmit", "rcv"))
    if BUG == "direction":
        sent, received = received, sent
    rate = number(device, port, "rate")
    if BUG != "old-state" or key not in states:
        states[key] = number(device, port, "state")
    values = {"state": states[key], "rate_gbits": int(rate) if BUG == "rounding" and rate else rate}
    values["symbol_errors"] = number(device, port, "counters/symbol_error")
    values["symbol_error_limit"] = 10
    highest[key] = values["highest_rate_gbits"] = max(highest.get(key, 0), rate or 0)
    if sent is not None and received is not None:
        values["sent_bytes"] = 42 if BUG == "constant" else sent * (1 if BUG == "unit" else 4)
        values["received_bytes"] = received * 4
        if IS_DAEMON:
            values["sent_bits_per_second"] = throughput(key, sent * 4) or 0
    return device, port, {name: value for name, value in values.items() if value is not None}


def shown(value: float) -> Any:
    return value if value % 1 else int(value)


def render(rows: list[Row]) -> str:
    def pairs(values: dict[str, float], template: str, separator: str) -> str:
        return separator.join(template.format(name, shown(value)) for name, value in values.items())

    if FORMAT == "json":
        return json.dumps([{"device": device, "port": port, **values} for device, port, values in rows])
    if FORMAT == "nagios":
        return "OK | " + " ".join(pairs(values, f"'{device}:{port} {{}}'={{}};;;0", " ")
                                  for device, port, values in rows)
    names = list(dict.fromkeys(name for _, _, values in rows for name in values))
    lines = ["".join(f"{name:>24}" for name in ["device", "port", *names])] if FORMAT == "table" else []
    for device, port, values in rows:
        lines.append({
            "prometheus": pairs(values, f'ib_{{}}{{{{device="{device}",port="{port}"}}}} {{}}', "\n"),
            "influx": f"ib,device={device},port={port} {pairs(values, '{}={}', ',')} {time.time_ns()}",
            "shell": pairs(values, f"IB_{device}_{port}_{{}}={{}}", "\n").upper(),
            "sections": f"{device}\n  port {port}\n" + pairs(values, "    {}: {}", "\n"),
            "table": "".join(f"{cell:>24}" for cell in [
                device, port, *(shown(values[name]) if name in values else "-" for name in names)]),
        }[FORMAT])
    return "\n".join(lines)


def report(known: list[tuple[str, int]]) -> str:
    if BUG != "ghost":
        last_rows.clear()
    for each in ports():
        if BUG != "no-new" or each in known:
            last_rows[each] = row(*each)
    if BUG == "leak":
        os.open("/dev/null", os.O_RDONLY)
    return render(list(last_rows.values())) + "\n"


def main() -> None:
    known = ports()
    if not IS_DAEMON:
        print(report(known), end="")
        return
    server = socket.create_server(("127.0.0.1", int(sys.argv[3])))
    while True:
        with server.accept()[0] as client:
            client.sendall(report(known).encode())


main()
