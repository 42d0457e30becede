"""The decorator that makes a function a flow which anyone can call: with or without a Prefect server."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from functools import wraps
from pathlib import Path
from typing import Any, cast

import pandas as pd
from prefect import Flow
from prefect.client.schemas.objects import State
from prefect.context import FlowRunContext
from prefect.states import Cancelled, Completed
from pydantic import MISSING

from ..schemas.config import find_config, hide_secrets, load_settings
from ..schemas.errors import InputError
from ..sources.files.frames import convert_frame
from ..store.formats import create_workspace
from ..store.runs import RunRecord, find_run
from ..store.tables import TableStore
from .client import await_tasks, close_open_runs, connect, is_superseded
from .findings import word_for_ui
from .server import Server, reach_server


class BikecastFlow(Flow[..., RunRecord]):
    """Called from Python, it takes any setting as a keyword and a DataFrame for any file, and finds a server."""

    @property
    def __signature__(self) -> inspect.Signature:
        """What `prefect deploy` makes the run form from. A field whose default is None has none there: it is empty."""
        signature = inspect.signature(self.fn)
        fields = signature.parameters.values()
        return signature.replace(parameters=[f.replace(default=MISSING) if f.default is None else f for f in fields])

    def __call__(self, *args: Any, return_state: bool = False, **kwargs: Any) -> Any:  # pyright: ignore
        parameters = self.bind(*args, **kwargs)
        where = load_settings(find_config(parameters.get("config")), parameters["settings"], only=("workspace",))
        workspace = create_workspace(where.workspace)
        parameters = _store_frames(TableStore(workspace), "", parameters)
        if FlowRunContext.get():
            return super().__call__(**parameters, return_state=return_state)  # pyright: ignore
        with reach_server(workspace) as server:
            state = self.run_on(server, parameters)
        # In a notebook, whose event loop is running, Prefect would otherwise give a coroutine.
        return state if return_state else state.result(_sync=True)  # pyright: ignore[reportCallIssue]

    def bind(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """The flow's parameters. Keywords that it does not name go into `settings`."""
        signature = inspect.signature(self.fn)
        own = {name: kwargs.pop(name) for name in signature.parameters if name in kwargs}
        parameters = dict(signature.bind(*args, **own).arguments)
        if isinstance(history := parameters.get("history"), str | Path | dict | pd.DataFrame | pd.Series):
            parameters["history"] = [history]
        elif not isinstance(history, list | tuple | None):
            raise InputError("`history` must be a pandas DataFrame, a path, a URL, a query, or a list of those.")
        if isinstance(forecasts := parameters.get("weather_forecasts"), str | Path | pd.DataFrame):
            parameters["weather_forecasts"] = [forecasts]
        if isinstance(parameters.get("as_of"), date):
            parameters["as_of"] = parameters["as_of"].isoformat()
        settings = (parameters.get("settings") or {}) | kwargs
        # Prefect stores a run's parameters, and shows them in its UI.
        parameters |= {name: hide_secrets(name, parameters[name]) for name in parameters.keys() & {"history"}}
        return parameters | {"settings": {name: hide_secrets(name, value) for name, value in settings.items()}}

    def run_on(self, server: Server | None, parameters: dict[str, Any]) -> State:
        with connect(server):
            if server and not server.is_served:
                close_open_runs()
            state = cast(State, super().__call__(**parameters, return_state=True))
            if server and not server.is_served:
                run_id = str(state.state_details.flow_run_id)
                with suppress(InputError):  # It ended before it had a record, or a task.
                    await_tasks(run_id, len(find_run(server.workspace, run_id).tasks))
        return state


def flow(function: Callable[..., RunRecord]) -> BikecastFlow:
    @wraps(function)
    def unless_superseded(*args: Any, **kwargs: Any) -> Any:
        context = FlowRunContext.get()
        if context and context.flow_run and is_superseded(context.flow_run):
            return Cancelled(message="A later run of the same schedule is due, and takes this one's place.")
        record = function(*args, **kwargs)
        name, message = record.name_outcome()
        needs = len(record.findings)
        message += f" {needs} finding{'s' * (needs > 1)}: see the artifact “Needs a person”." * bool(needs)
        return Completed(name=name, message=word_for_ui(message), data=record)

    made = BikecastFlow(unless_superseded, name=function.__name__, persist_result=False)
    for field in made.parameters.properties.values():  # `Flow.serve` makes its form from these, not the signature.
        if field.get("default") is None:
            field.pop("default", None)
    return made


def _store_frames(tables: TableStore, name: str, value: Any) -> Any:
    """Replace each DataFrame by a file in the workspace, since Prefect stores a run's parameters as JSON."""
    if isinstance(value, dict):
        return {key: _store_frames(tables, key, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_store_frames(tables, name, item) for item in value]
    if not isinstance(value, pd.DataFrame | pd.Series):
        return value
    content = convert_frame(value, name).content
    return tables.workspace.locate(tables.put(f"{name}.parquet", lambda path: path.write_bytes(content)))
