"""The decorator that makes a function a flow which anyone can call: with or without a Prefect server."""

import inspect
from collections.abc import Callable
from datetime import date
from functools import wraps
from pathlib import Path
from typing import Any, cast

from prefect import Flow
from prefect.client.schemas.objects import State
from prefect.context import FlowRunContext
from prefect.states import Cancelled
from pydantic import SecretStr

from ..schemas.config import SECRETS, find_config, load_settings
from ..store.formats import create_workspace
from ..store.runs import RunRecord
from .api import await_tasks, close_open_runs, connect, is_superseded
from .server import Server, reach_server


class BikecastFlow(Flow[..., RunRecord]):
    """Called from Python, it takes any setting as a keyword, and starts a server if there is none."""

    def __call__(self, *args: Any, return_state: bool = False, **kwargs: Any) -> Any:  # pyright: ignore
        parameters = self.bind(*args, **kwargs)
        if FlowRunContext.get():
            return super().__call__(**parameters, return_state=return_state)  # pyright: ignore
        where = load_settings(find_config(parameters.get("config")), parameters["settings"], only=("workspace",))
        with reach_server(create_workspace(where.workspace)) as server:
            state = self.run_on(server, parameters)
        # In a notebook, whose event loop is running, Prefect would otherwise give a coroutine.
        return state if return_state else state.result(_sync=True)  # pyright: ignore[reportCallIssue]

    def bind(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """The flow's parameters. Keywords that it does not name go into `settings`."""
        signature = inspect.signature(self.fn)
        own = {name: kwargs.pop(name) for name in signature.parameters if name in kwargs}
        parameters = dict(signature.bind(*args, **own).arguments)
        if isinstance(parameters.get("history"), str | Path):
            parameters["history"] = [parameters["history"]]
        if isinstance(parameters.get("as_of"), date):
            parameters["as_of"] = parameters["as_of"].isoformat()
        settings = (parameters.get("settings") or {}) | kwargs
        # Prefect stores a run's parameters, and shows them in its UI.
        return parameters | {"settings": {name: _hide(name, value) for name, value in settings.items()}}

    def run_on(self, server: Server | None, parameters: dict[str, Any]) -> State:
        with connect(server):
            if server and not server.lasts:
                close_open_runs()
            state = cast(State, super().__call__(**parameters, return_state=True))
            if server and not server.lasts:
                await_tasks(str(state.state_details.flow_run_id))
        return state


def flow(function: Callable[..., RunRecord]) -> BikecastFlow:
    @wraps(function)
    def unless_superseded(*args: Any, **kwargs: Any) -> Any:
        context = FlowRunContext.get()
        if context and context.flow_run and is_superseded(context.flow_run):
            return Cancelled(message="A later run of the same schedule is due, and takes this one's place.")
        return function(*args, **kwargs)

    return BikecastFlow(unless_superseded, name=function.__name__, persist_result=False)


def _hide(name: str, value: Any) -> Any:
    if name not in SECRETS:
        return value
    if isinstance(value, list | tuple):
        return [_hide(name, item) for item in value]
    return SecretStr(value) if isinstance(value, str) else value
