"""`serve`: a server with its UI, the deployments, a worker, and a watch for runs that die."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
from prefect.client.schemas.objects import StateType

from ..schemas.config import PREFIX, load_settings
from ..schemas.errors import DamagedWorkspaceError, InputError
from ..schemas.settings import Settings
from ..store.files import write_record
from ..store.formats import create_workspace
from ..store.models import read_champion
from ..store.workspace import Workspace
from .alerts import Alert, send_alerts
from .client import close_open_runs, connect, list_flow_runs
from .deployments import Owner, deploy, list_deployments, start_run
from .recovery import recover
from .server import Served, Server, find_served, progress, quote_log, start_log, take_server, user_has_server

WATCH_SECONDS = 3
UNRECORDED_WINDOW = timedelta(hours=6)  # An older run may lack its record only because that has been pruned.
WORKER_VARIABLES = {"PREFECT_WORKER_QUERY_SECONDS": "1", "PREFECT_WORKER_PREFETCH_SECONDS": "2"}
# The command keeps Prefect's console quiet, but the worker's console is its log.
WORKER_LOGGING = {"PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "WARNING", "PYTHONUNBUFFERED": "1"}


def serve(config: Path, settings: Settings) -> None:
    """Run until a signal comes. With the user's own server, only the deployments and the worker are bikecast's."""
    workspace = create_workspace(settings.workspace)
    with ExitStack() as stack:
        server = None if user_has_server() else stack.enter_context(_take_full_server(workspace, settings.port))
        stack.enter_context(connect(server))
        own = {f"{PREFIX}CONFIG": str(config), f"{PREFIX}WORKSPACE": str(workspace.root)}
        environment = WORKER_VARIABLES | dict(os.environ) | own | (server.variables if server else {})
        owner = Owner(config.parent, workspace.label, has_own_server=bool(server))
        deploying = datetime.now(UTC)
        pool = deploy(owner, environment)
        if server:
            close_open_runs()
            write_record(workspace.prefect / "served.json", Served(address=server.address))
        if not read_champion(workspace) and "retrain" in list_deployments(owner):
            start_run(owner, "retrain", {}, due=deploying)  # Ahead of a forecast that fell due while deploying.
            progress.info("There is no model yet, so `retrain` starts now")

        since = datetime.now(UTC)
        stack.callback(_alert_on_lost_runs, workspace, config, settings, pool, since)
        worker = stack.enter_context(start_worker(workspace, pool, environment))
        if settings.gbfs_url:
            from .collector import collecting  # It needs pandas, which `serve` is smaller without.

            address = settings.gbfs_url.get_secret_value()
            stack.enter_context(collecting(workspace, address, settings.gbfs_minutes, progress.info))
        _announce(server, owner)
        while worker.poll() is None and (not server or server.is_alive()):
            _alert_on_lost_runs(workspace, config, settings, pool, since)
            time.sleep(WATCH_SECONDS)
    ended = "server" if worker.returncode == 0 else "worker"  # A worker that is told to stop exits with 0.
    raise RuntimeError(f"The {ended} has ended: {quote_log(workspace.prefect / f'{ended}.log')}")


@contextmanager
def _take_full_server(workspace: Workspace, port: int) -> Iterator[Server]:
    if served := find_served(workspace):
        raise InputError(f"`bikecast serve` is already running for this workspace, at {served.address}.")
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise InputError(f"Port {port} cannot be used ({cause}). Choose another with --port.") from None
    with take_server(workspace, port, full=True) as server:
        if server.is_served:
            raise InputError(f"`bikecast serve` is already running for this workspace, at {server.address}.")
        yield server


@contextmanager
def start_worker(workspace: Workspace, pool: str, environment: Mapping[str, str]) -> Iterator[subprocess.Popen[bytes]]:
    workspace.prefect.mkdir(mode=0o700, exist_ok=True)
    command = [sys.executable, "-m", "bikecast.runtime.worker_main", pool, str(workspace.wake_up)]
    variables = {**environment, **WORKER_LOGGING}
    with start_log(workspace.prefect / "worker.log") as log:
        worker = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=log, stderr=log, env=variables, start_new_session=True
        )
        try:
            yield worker
        finally:
            worker.communicate()  # Closes its standard input, and waits.
            if (number := -worker.returncode) > 0:
                log.write(
                    f"It was stopped by signal {number} ({signal.strsignal(number)}), by a person or the system.\n"
                )


def _announce(server: Server | None, owner: Owner) -> None:
    if server:
        password = server.workspace.prefect / "password"
        progress.info(f"Prefect's UI is at {server.address}. The password is in {password}")
    for name, deployment in sorted(list_deployments(owner).items()):
        rules = [getattr(each.schedule, "cron", None) or str(each.schedule) for each in deployment.schedules]
        progress.info(f"  {name:<10}{'; '.join(rules) or 'no schedule'}")
    progress.info("Ready. `bikecast trigger NAME` starts a run now, and Ctrl-C stops.")


def _alert_on_lost_runs(workspace: Workspace, config: Path, settings: Settings, pool: str, since: datetime) -> None:
    """Send alerts for runs that could not send their own: those that were killed, and those that never started."""
    with suppress(InputError):  # While the file is faulty, alerts go where they went.
        settings = load_settings(config, {}, only=("alert_urls",))
    # The next run reports a damaged record.
    with suppress(TimeoutError, httpx.HTTPError, DamagedWorkspaceError), workspace.lock().acquire(timeout=0):
        alerts = recover(workspace)
        for run in list_flow_runs([StateType.FAILED, StateType.CRASHED], pool):
            state, recent = run.state, max(since, datetime.now(UTC) - UNRECORDED_WINDOW)
            if state and state.timestamp > recent and not any(workspace.runs.glob(f"*-{run.id}")):
                kind, body = state.type.value.lower(), f"{state.message} Prefect's UI has the log of {run.name}."
                subject = f"bikecast: a run {kind} at its start"
                alerts.append(Alert(kind=kind, event=str(run.id), subject=subject, body=body))
        new = [alert for alert in alerts if not alert.locate(workspace).exists()]
        for line in send_alerts(workspace, new, settings.alert_urls) if new else ():
            progress.info(line)
