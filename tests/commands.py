"""The installed command, and what tests ask of a workspace."""

import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
from bikecast.store import formats
from bikecast.store.files import digest_file

BIKECAST = str(Path(sys.executable).with_name("bikecast"))
WORKSPACE = Path("bikecast-workspace")
QUICK = {"search": "none"}


def bikecast(*arguments, code=0, **options):
    done = subprocess.run([BIKECAST, *map(str, arguments)], capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == code, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def ask(*arguments, code=0):
    return json.loads(bikecast(*arguments, "--json", code=code).stdout)


def start(*arguments, **options):
    return subprocess.Popen([BIKECAST, *map(str, arguments)], stdout=subprocess.DEVNULL, text=True, **options)


def wait_for(condition, seconds=180, pause=0.02):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return result


def list_processes(folder):
    """Processes that work in or below a folder, but for this one."""
    found = []
    for process in psutil.process_iter(["cwd", "status"]):
        inside = process.info["cwd"] and Path(process.info["cwd"]).is_relative_to(folder)
        if inside and process.pid != psutil.Process().pid and process.info["status"] != psutil.STATUS_ZOMBIE:
            found.append(process)
    return found


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def open_workspace():
    return formats.open_workspace(WORKSPACE)


def digest_published():
    """The champion and the forecasts, file by file."""
    files = (path for name in ("models", "forecasts") for path in (WORKSPACE / name).rglob("*") if path.is_file())
    return {str(path): digest_file(path) for path in files}


def list_states(run):
    return {task.name: task.state for task in reversed(run.tasks)}


def write_days(city, days, path="rides.csv", since=0):
    """Some days of a synthetic city, as a user's file."""
    table = city.history
    day = (table["datetime"] - table["datetime"].iloc[0]).dt.days
    table[(day >= since) & (day < days)].to_csv(path, index=False)
    return path


def is_in(task):
    newest = max(WORKSPACE.glob("runs/*/run.json"), default=None)
    return newest and {"name": task, "state": "Running", "seconds": 0} in json.loads(newest.read_text())["tasks"]
