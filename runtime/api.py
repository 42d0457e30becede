"""What bikecast asks of Prefect's API, beyond running flows and tasks."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from uuid import UUID

from prefect import get_client
from prefect.client.schemas import filters
from prefect.client.schemas.objects import FlowRun
from prefect.context import SettingsContext
from prefect.events.worker import EventsWorker
from prefect.exceptions import ObjectNotFound
from prefect.logging.handlers import APILogWorker
from prefect.settings import temporary_settings
from prefect.settings.legacy import _get_settings_fields
from prefect.settings.models.root import Settings
from prefect.states import Crashed

from .server import Server

RECORDING_SECONDS = 20  # The longest wait for the server to record a run's tasks. It usually takes a quarter of one.
TASKS_STARTED: Counter[str] = Counter()  # By run.


@contextmanager
def connect(server: Server | None) -> Iterator[None]:
    """Point Prefect at the workspace's server, and send it all that is queued before leaving."""
    if server is None:
        yield
        return
    known = _get_settings_fields(Settings)
    with temporary_settings({known[name]: value for name, value in server.variables.items() if name in known}):
        try:
            yield
        finally:
            drain()


def drain() -> None:
    APILogWorker.drain_all(timeout=RECORDING_SECONDS)
    EventsWorker.drain_all(timeout=RECORDING_SECONDS)


def await_tasks(run_id: str) -> None:
    """Wait until the server has the final state of a run's tasks, which it records after the run has ended."""
    drain()
    deadline = time.monotonic() + RECORDING_SECONDS
    of_run = filters.FlowRunFilter(id=filters.FlowRunFilterId(any_=[UUID(run_id)]))
    with get_client(sync_client=True) as client:
        while time.monotonic() < deadline:
            tasks = client.read_task_runs(flow_run_filter=of_run)
            if len(tasks) >= TASKS_STARTED.get(run_id, 0) and all(
                task.state and task.state.is_final() for task in tasks
            ):
                return
            time.sleep(0.05)


def report_crash(run_id: str, message: str) -> None:
    """End a run that died, and its tasks. Prefect would show them as Running for ever."""
    of_run = filters.FlowRunFilter(id=filters.FlowRunFilterId(any_=[UUID(run_id)]))
    with get_client(sync_client=True) as client, suppress(ObjectNotFound):
        state = client.read_flow_run(UUID(run_id)).state
        if state and not state.is_final():
            client.set_flow_run_state(UUID(run_id), Crashed(message=message), force=True)
        for task in client.read_task_runs(flow_run_filter=of_run):
            if task.state and not task.state.is_final():
                client.set_task_run_state(task.id, Crashed(message=message), force=True)


def is_superseded(run: FlowRun) -> bool:
    """Whether a later run of the same schedule is due too, as it is when the worker has been down."""
    if not (run.auto_scheduled and run.deployment_id and run.expected_start_time):
        return False
    due = filters.FlowRunFilter(
        deployment_id=filters.FlowRunFilterDeploymentId(any_=[run.deployment_id]),
        expected_start_time=filters.FlowRunFilterExpectedStartTime(
            after_=run.expected_start_time,  # pyright: ignore[reportArgumentType]
            before_=datetime.now(UTC),  # pyright: ignore[reportArgumentType]
        ),
    )
    with get_client(sync_client=True) as client:
        others = client.read_flow_runs(flow_run_filter=due)
    return any(
        other.auto_scheduled
        and other.expected_start_time != run.expected_start_time
        and other.state_name != "Cancelled"
        for other in others
    )


def list_secrets() -> list[str]:
    """Prefect's own credentials, which must not reach a log."""
    context = SettingsContext.get()
    found = (context.settings.api.auth_string, context.settings.api.key) if context else ()
    return [secret.get_secret_value() for secret in found if secret]
