"""`trigger`: start a deployment's run, and follow it."""

import json
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from ..runtime.server import find_served, progress, user_has_server
from ..schemas.errors import InputError
from ..store.runs import find_run, mark_cancelled, mark_crashed, shorten_id
from ..store.workspace import Workspace
from .launch import show_progress
from .summary import finish, say


def trigger_run(workspace: Workspace, folder: Path, deployment: str, parameters: dict[str, Any], as_json: bool) -> int:
    show_progress(not as_json)
    server = None
    if not user_has_server() and not (server := find_served(workspace)):
        raise InputError(f"No server is running for {workspace.root}. Start one with `bikecast serve`.")
    from ..runtime.client import connect
    from ..runtime.deployments import Owner, follow_run, start_run

    def show(time: datetime, task: str, message: str) -> None:
        if not as_json:
            say(f"{time.astimezone():%H:%M:%S} {task:<15}{message}", err=True)

    with connect(server):
        run = start_run(Owner(folder, workspace.label, has_own_server=bool(server)), deployment, parameters)
        with suppress(OSError):  # The worker may be another machine's, and then finds the run by itself.
            workspace.wake_up.touch()
        progress.info(f"Started {deployment} as run {shorten_id(str(run.id))}; waiting for the worker")
        run = follow_run(run, show)
    try:
        record = find_run(workspace, str(run.id))
    except InputError:  # It ended before it had a record, or ran in another machine's workspace.
        message = run.state and run.state.message
        say(f"The run ended as {run.state_name}. {message or ''}", err=True)
        if as_json:
            click.echo(json.dumps({"run_id": str(run.id), "state": run.state_name, "error": message}))
        return 0 if run.state and run.state.is_completed() else 2 if "InputError" in (message or "") else 1
    if record.state == "Running":  # It was killed before it could say how it ended.
        record = mark_cancelled(record) if run.state and run.state.is_cancelled() else mark_crashed(record)
    return finish(workspace, record, as_json)
