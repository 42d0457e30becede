"""What bikecast asks of Prefect's API, beyond running flows and tasks."""

import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from uuid import UUID

import httpx
from prefect import get_client
from prefect.client.schemas import filters
from prefect.client.schemas.actions import ArtifactCreate
from prefect.client.schemas.objects import FlowRun, State, StateType
from prefect.client.schemas.sorting import FlowRunSort
from prefect.context import SettingsContext
from prefect.events.worker import EventsWorker
from prefect.exceptions import Abort, ObjectNotFound
from prefect.logging.handlers import APILogWorker
from prefect.settings import PREFECT_API_URL, temporary_settings
from prefect.settings.legacy import _get_settings_fields
from prefect.settings.models.root import Settings
from prefect.states import Cancelled, Crashed

from ..store.runs import CANCELLED
from .defaults import bypass_proxy
from .server import Server

RECORDING_SECONDS = 20  # The longest wait for the server to record a run's tasks. It usually takes under one.


class Cancellation(Abort):
    """Ends a cancelled run that no worker has stopped. Prefect would call it Failed after any other exception."""

    def __init__(self, run_id: str) -> None:
        super().__init__(CANCELLED)
        self.run_id = run_id


@contextmanager
def connect(server: Server | None) -> Iterator[None]:
    """Point Prefect at the workspace's server, or leave it at the user's. Send all that is queued before leaving."""
    known, variables = _get_settings_fields(Settings), server.variables if server else {}
    if server:
        bypass_proxy()
    else:
        _require_users_server()
    with temporary_settings({known[name]: value for name, value in variables.items() if name in known}):
        try:
            yield
        except httpx.HTTPError as error:
            raise RuntimeError(f"The Prefect server did not take the request: {error}") from error
        finally:
            drain()


def _require_users_server() -> None:
    with get_client(sync_client=True) as client:
        fault, url = client.api_healthcheck(), client.api_url.copy_with(userinfo=b"")
    if not isinstance(fault, httpx.TransportError):
        return
    context, name = SettingsContext.get(), PREFECT_API_URL.name
    if os.environ.get(name):
        source, way_out = f"The variable {name}", "unset the variable"
    elif context and context.profile.settings.get(PREFECT_API_URL) == PREFECT_API_URL.value():
        source, way_out = f"Your Prefect profile `{context.profile.name}`", f"run `prefect config unset {name}`"
    else:
        source, way_out = "A .env, prefect.toml or pyproject.toml in this folder", "take the address out of that file"
    raise RuntimeError(
        f"{source} names the Prefect server {url}, which does not answer ({fault or type(fault).__name__}). "
        f"Start that server. Or let bikecast use its own: {way_out}, or put `{name}=` before the command."
    )


def drain() -> None:
    # In a thread with an event loop, as a notebook's is, Prefect would give an awaitable and not wait.
    with ThreadPoolExecutor() as pool:
        for worker in (APILogWorker, EventsWorker):
            pool.submit(worker.drain_all, timeout=RECORDING_SECONDS)


def await_tasks(run_id: str, count: int) -> None:
    """Wait until the server has the final state of a run's `count` tasks, which it records after the run has ended."""
    drain()
    deadline = time.monotonic() + RECORDING_SECONDS
    of_run = filters.FlowRunFilter(id=filters.FlowRunFilterId(any_=[UUID(run_id)]))
    with get_client(sync_client=True) as client:
        while time.monotonic() < deadline:
            tasks = client.read_task_runs(flow_run_filter=of_run)
            if len(tasks) >= count and all(task.state and task.state.is_final() for task in tasks):
                return
            time.sleep(0.05)


def report_crash(run_id: str, message: str) -> None:
    """End a run that died, and its tasks. Prefect would show them as Running for ever."""
    with suppress(ObjectNotFound):
        _end_run(UUID(run_id), lambda: Crashed(message=message))


def is_cancelled(run_id: str) -> bool:
    """Whether someone has asked the server to cancel the run. The signal that stops it looks like any other."""
    with get_client(sync_client=True) as client, suppress(ObjectNotFound, httpx.HTTPError):
        return client.read_flow_run(UUID(run_id)).state_type in (StateType.CANCELLING, StateType.CANCELLED)
    return False


def report_cancellation(run_id: str) -> None:
    """End a cancelled run, and the task that Prefect calls Crashed. Its artifacts may tell of changes never made."""
    _end_run(UUID(run_id), lambda: Cancelled(message=CANCELLED))
    text = f"### Cancelled\n\n{CANCELLED}"
    with get_client(sync_client=True) as client:
        note = ArtifactCreate(type="markdown", description="Cancelled", data=text, flow_run_id=UUID(run_id))
        client.create_artifact(note)


def _end_run(run_id: UUID, make_state: Callable[[], State]) -> None:
    of_run = filters.FlowRunFilter(id=filters.FlowRunFilterId(any_=[run_id]))
    with get_client(sync_client=True) as client:
        for task in client.read_task_runs(flow_run_filter=of_run):
            if task.state and (task.state.is_crashed() or not task.state.is_final()):
                client.set_task_run_state(task.id, make_state(), force=True)
        state = client.read_flow_run(run_id).state
        if state and not state.is_final():
            client.set_flow_run_state(run_id, make_state(), force=True)


def list_flow_runs(states: list[StateType], pool: str | None = None) -> list[FlowRun]:
    """The newest runs in these states."""
    wanted = filters.FlowRunFilter(state=filters.FlowRunFilterState(type=filters.FlowRunFilterStateType(any_=states)))
    in_pool = filters.WorkPoolFilter(name=filters.WorkPoolFilterName(any_=[pool])) if pool else None
    with get_client(sync_client=True) as client:
        return client.read_flow_runs(flow_run_filter=wanted, work_pool_filter=in_pool, sort=FlowRunSort.START_TIME_DESC)


def close_open_runs() -> None:
    """For a server that has just started: the runs that it shows as under way went down with its predecessor."""
    for run in list_flow_runs([StateType.PENDING, StateType.RUNNING, StateType.CANCELLING]):
        if run.state_type == StateType.CANCELLING:
            _end_run(run.id, lambda: Cancelled(message=CANCELLED))
        else:
            report_crash(str(run.id), "The run's process ended before it could say how the run had ended.")


def is_superseded(run: FlowRun) -> bool:
    """Whether a later run of the same schedule is due too, as it is when the worker has been down."""
    if not (run.auto_scheduled and run.deployment_id and run.expected_start_time):
        return False
    of_deployment = filters.FlowRunFilterDeploymentId(any_=[run.deployment_id])
    since = filters.FlowRunFilterExpectedStartTime(
        after_=run.expected_start_time,  # pyright: ignore[reportArgumentType]
        before_=datetime.now(UTC),  # pyright: ignore[reportArgumentType]
    )
    due = filters.FlowRunFilter(deployment_id=of_deployment, expected_start_time=since)
    with get_client(sync_client=True) as client:
        others = client.read_flow_runs(flow_run_filter=due)
    scheduled = (other for other in others if other.auto_scheduled and other.state_name != "Cancelled")
    return any(other.expected_start_time != run.expected_start_time for other in scheduled)


def list_secrets() -> list[str]:
    """Prefect's own credentials, which must not reach a log."""
    context = SettingsContext.get()
    found = (context.settings.api.auth_string, context.settings.api.key) if context else ()
    return [secret.get_secret_value() for secret in found if secret]
