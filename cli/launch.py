"""Running a flow from the terminal: the server starts while the libraries load."""

import logging
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from ..runtime.server import progress, reach_server
from ..schemas.errors import InputError
from ..schemas.settings import Settings
from ..sources.files.find import find_files
from ..store.formats import create_workspace
from ..store.runs import find_run
from ..store.workspace import Workspace
from .options import load
from .summary import finish

FULL_DISK_BYTES = 2_000_000


class _Progress(logging.Handler):
    """A line for each event. On a terminal, the task that is under way shows until the next line replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        clear = "\r\x1b[K" if sys.stderr.isatty() else ""
        if record.levelno > logging.DEBUG:
            click.echo(f"{clear}{record.getMessage()}", err=True)
        elif clear:
            click.echo(f"{clear}{record.getMessage()} ...", err=True, nl=False)


def show_progress(shown: bool = True) -> None:
    """Prefect's own chatter, and libraries' warnings, go to the run's log instead of the terminal."""
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    logging.captureWarnings(True)
    progress.propagate = False
    progress.setLevel(logging.DEBUG)
    progress.addHandler(_Progress() if shown else logging.NullHandler())


@contextmanager
def _naming_full_disk(workspace: Workspace) -> Iterator[None]:
    """The workspace's server says only "Internal Server Error" when it cannot write its database."""
    try:
        yield
    except RuntimeError:
        if shutil.disk_usage(workspace.root).free < FULL_DISK_BYTES:
            message = f"The disk that holds {workspace.root} is full. Free some space, and run again."
            raise RuntimeError(message) from None
        raise


def _load_ahead() -> None:
    """What a first run will need, as nothing is cached. There is time for it while the server makes its database."""
    from ..schemas.tables import Importance, empty

    import_module("skops.io")
    Importance.validate(empty(Importance))  # Pandera loads much of itself at its first check.


def launch(name: str, given: dict[str, Any], as_json: bool) -> int:
    of_study = ("recipe", "search", "params") if name == "study" else ()
    named = {key: value for key, value in given.items() if key in Settings.model_fields and key not in of_study}
    settings = load(given.get("config"), named, only=("workspace", "alert_urls"))
    if not settings.alert_urls:  # A mistake need not wait for a server, unless it takes a run to tell someone of it.
        load(given.get("config"), named)
        for option in ("history", "weather", "weather_forecasts", "future", "stations", "scenario", "file"):
            places = value if isinstance(value := given.get(option), tuple) else [value]
            find_files([place for place in places if isinstance(place, Path)])
    workspace = create_workspace(settings.workspace)
    show_progress(not as_json)
    progress.debug("starting")
    with _naming_full_disk(workspace), reach_server(workspace) as server:
        flow = getattr(import_module("bikecast.flows"), name)
        if not workspace.runs.exists():
            _load_ahead()
        from ..runtime.client import Cancellation

        try:
            state = flow.run_on(server, flow.bind(**given))
        except Cancellation as cancellation:
            return finish(workspace, find_run(workspace, cancellation.run_id), as_json)
    try:
        run = find_run(workspace, str(state.state_details.flow_run_id))
    except InputError:  # It ended before it had a record.
        error = state.result(raise_on_failure=False)
        raise error if isinstance(error, InputError) else RuntimeError(state.message) from None
    return finish(workspace, run, as_json)
