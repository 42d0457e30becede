"""Which Prefect server records a run: the user's own, the one that `serve` runs, or one started for the occasion."""

import logging
import os
import secrets
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TextIO

from ..schemas.records import Record
from ..store.files import read_record, replacing
from ..store.workspace import Workspace
from .defaults import keep_private, list_client_variables, list_server_variables

USER = "bikecast"
progress = logging.getLogger("bikecast.progress")


class Served(Record):
    address: str


@dataclass
class Server:
    """A workspace's own server. Asking for its address waits until it answers."""

    workspace: Workspace
    source: subprocess.Popen[str] | Served

    @cached_property
    def address(self) -> str:
        if isinstance(self.source, Served):
            return self.source.address
        for line in self.source.stdout or ():
            if line.startswith("http://"):
                return line.strip()
        raise RuntimeError(f"The Prefect server did not start: {quote_log(self.workspace.prefect / 'server.log')}")

    @property
    def is_served(self) -> bool:
        """Whether `serve` runs it, so that it outlives this process."""
        return isinstance(self.source, Served)

    def is_alive(self) -> bool:
        return isinstance(self.source, Served) or self.source.poll() is None

    @property
    def variables(self) -> dict[str, str]:
        return list_client_variables(self.workspace, f"{self.address}/api", read_password(self.workspace))


def user_has_server() -> bool:
    """Whether the user's environment or Prefect profile names an API."""
    keep_private()
    from prefect.settings import get_current_settings

    return bool(get_current_settings().api.url)


def find_served(workspace: Workspace) -> Server | None:
    """The server that `serve` runs for this workspace, if it is running."""
    served = read_record(workspace.prefect / "served.json", Served)
    return Server(workspace, served) if served and workspace.is_locked("server") else None


@contextmanager
def reach_server(workspace: Workspace) -> Iterator[Server | None]:
    """The workspace's server, or None where the user has their own. It may still be starting."""
    own = take_server(workspace, port=0, full=False)
    with ExitStack() as stack:
        # Only Prefect can say what a profile names, and its import takes a second, in which the server can start.
        is_likely = not (os.environ.get("PREFECT_API_URL") or workspace.is_locked("server"))
        server = stack.enter_context(own) if is_likely else None
        if user_has_server():
            stack.close()
            yield None
        else:
            yield server or stack.enter_context(own)


@contextmanager
def take_server(workspace: Workspace, port: int, full: bool) -> Iterator[Server]:
    """Start the workspace's server, after any other run's has ended; or join the one that `serve` runs.

    A full server has the UI and fires schedules.
    """
    waited = False
    while not (served := find_served(workspace)):
        try:
            held = workspace.lock("server").acquire(timeout=0.5)
        except TimeoutError:
            if not waited:
                progress.info("Waiting for another run in this workspace to end")
            waited = True
            continue
        with held, _start(workspace, port, full) as process:
            yield Server(workspace, process)
        return
    yield served


def read_password(workspace: Workspace) -> str:
    """`user:password`, as Prefect takes it."""
    return (workspace.prefect / "password").read_text().strip()


def start_log(path: Path) -> TextIO:
    """Open a new log, and keep the one before: a service manager restarts what failed before anyone has read why."""
    if path.exists():
        path.replace(path.with_suffix(".previous.log"))
    return path.open("a", encoding="utf-8")


def quote_log(path: Path) -> str:
    """The last line of a process that has ended, which is usually the cause."""
    lines = [
        line.strip(" |+-") for line in path.read_text("utf-8", "replace").splitlines()
    ]  # Exception groups' frames.
    return f"{next(filter(None, reversed(lines)), 'it gave no reason')} (more in {path})"


@contextmanager
def _start(workspace: Workspace, port: int, full: bool) -> Iterator[subprocess.Popen[str]]:
    home = workspace.prefect
    home.mkdir(mode=0o700, exist_ok=True)
    (home / "served.json").unlink(missing_ok=True)
    if not (home / "password").exists():
        with replacing(home / "password") as draft:
            draft.touch(0o600)
            draft.write_text(f"{USER}:{secrets.token_urlsafe(18)}\n")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    with start_log(home / "server.log") as log:
        process = subprocess.Popen(
            [sys.executable, "-m", "bikecast.runtime.server_main", str(port), "full" if full else "brief"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            cwd=home,
            env=inherited | list_server_variables(workspace, read_password(workspace)),
            start_new_session=True,  # Ctrl-C must not end it before the run has recorded how it ended.
        )
    with process:
        try:
            yield process
        finally:
            (home / "served.json").unlink(missing_ok=True)
            process.kill()
