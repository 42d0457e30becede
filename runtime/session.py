"""A run from start to end: take the lock, recover, record, and commit all changes together or none."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from prefect.context import FlowRunContext
from threadpoolctl import threadpool_limits

from ..schemas.config import find_config, list_overrides, list_own_secrets, load_settings
from ..schemas.errors import DamagedWorkspaceError, InputError, UnclearInputError, UnreachableError
from ..schemas.times import parse_as_of
from ..store.files import read_record, write_record
from ..store.formats import create_workspace
from ..store.health import describe_failed_run
from ..store.journal import Changes, settle
from ..store.retention import prune
from ..store.runs import RunRecord, locate_run, mark_cancelled
from ..store.tables import TableStore
from ..store.workspace import Workspace
from .alerts import send_alerts
from .client import Cancellation, await_tasks, is_cancelled, list_secrets, report_cancellation
from .copies import localise
from .logbook import Logbook
from .options import RunOptions, check_destinations, check_out, complete_settings
from .recovery import describe_failure, recover
from .run import Run
from .server import progress
from .stage import RUNNER


@contextmanager
def open_run(
    config: Path | None,
    overrides: Mapping[str, Any] | None,
    options: RunOptions,
    then: Callable[[Run], None] | None = None,
    **named: Any,
) -> Iterator[Run]:
    """Use inside a flow. `named` holds the settings that its own parameters set, or None for those left empty.

    `then` is called once a run that is no trial has committed its changes, and still holds the lock.
    """
    context = FlowRunContext.get()
    if not (context and context.flow and context.flow_run):
        raise RuntimeError("A bikecast run must start inside a Prefect flow.")
    path, given = find_config(config), {**(overrides or {}), **{k: v for k, v in named.items() if v is not None}}
    settings = load_settings(path, given, only=("workspace", "alert_urls"))
    workspace = create_workspace(settings.workspace)
    tables, changes = TableStore(workspace), Changes(workspace)
    with _take_lock(workspace), ExitStack() as stack:
        earlier, overridden, as_of, out, fault = [], (), None, None, None
        try:
            earlier = recover(workspace)
            settings = complete_settings(load_settings(path, given), options, workspace, bool(path))
            overridden = list_overrides(given)
            as_of, out = parse_as_of(options.as_of), check_out(options, settings)
            check_destinations(settings)
        except (InputError, DamagedWorkspaceError) as error:  # Such a run still gets its record and its alert.
            fault = error
        run_id, flow, started = str(context.flow_run.id), context.flow.name, datetime.now(UTC)
        record = RunRecord(run_id=run_id, flow=flow, started=started, trial=not options.publish, as_of=options.as_of)
        logbook = Logbook(locate_run(workspace, record), list_own_secrets(settings) + list_secrets())
        run = Run(workspace, localise(settings), bool(path), overridden, as_of, out, record, logbook, tables, changes)
        run.save()
        stack.enter_context(logbook.listening())
        stack.enter_context(threadpool_limits(1))
        stack.callback(RUNNER.reset, RUNNER.set(run))
        run.log(*send_alerts(workspace, earlier, settings.alert_urls) if earlier else ())
        try:
            if fault:
                raise fault
            yield run
            _complete(run)
        except BaseException as error:
            _fail(run, error)
            raise
        try:
            run.log(*send_alerts(workspace, run.alerts, settings.alert_urls))
            prune(workspace, settings.keep_runs, settings.keep_models)
        except (OSError, DamagedWorkspaceError) as error:  # The run has taken effect, and must not look failed.
            run.log(f"old runs and models were not pruned: {error}", level="WARNING")
        if then and options.publish:
            _follow(run, then)


def _follow(run: Run, then: Callable[[Run], None]) -> None:
    try:
        then(run)
    except Exception as error:  # The run has taken effect, and must not look failed.
        run.log(f"the step after the commit did not finish: {error}", level="WARNING")
    finally:
        with suppress(OSError):
            run.record.seconds = _measure(run)
            run.save()


def _take_lock(workspace: Workspace) -> AbstractContextManager[object]:
    try:
        return workspace.lock().acquire(timeout=1)
    except TimeoutError:
        progress.info("Waiting for another run in this workspace to end")
        return workspace.lock().acquire()


def _complete(run: Run) -> None:
    if is_cancelled(run.record.run_id):
        raise Cancellation(run.record.run_id)
    run.record.state, run.record.seconds = "Completed", _measure(run)
    run.changes.write(locate_run(run.workspace, run.record) / "run.json", run.record)
    run.changes.commit()


def _fail(run: Run, error: BaseException) -> None:
    record = run.record
    with suppress(OSError, DamagedWorkspaceError):
        settle(run.workspace)
    saved = read_record(locate_run(run.workspace, record) / "run.json", RunRecord)
    if saved and saved.state == "Completed":  # The signal came after the commit.
        return
    record.seconds, record.bad_input = _measure(run), isinstance(error, InputError)
    record.promoted = record.version = None
    record.suggested = error.suggested if isinstance(error, UnclearInputError) else None
    record.outputs = {name: path for name, path in record.outputs.items() if path.startswith("tables/")}
    if is_cancelled(record.run_id):
        _cancel(run)
        return
    if isinstance(error, Exception):
        record.state = "Failed"
        explained = isinstance(error, InputError | DamagedWorkspaceError | UnreachableError)
        record.error = run.logbook.redact(str(error) if explained else f"{type(error).__name__}: {error}")
    else:
        record.state, record.error = "Crashed", "The run was stopped by a signal."
    record.list_findings([describe_failed_run(record)])
    run.log(record.error, level="ERROR")
    with suppress(OSError):
        run.save()
    run.log(*send_alerts(run.workspace, [describe_failure(record)], run.settings.alert_urls))


def _cancel(run: Run) -> None:
    """A person did this, so nobody is alerted."""
    record = mark_cancelled(run.record)
    write_record(locate_run(run.workspace, record) / "run.json", record)
    run.log(record.error or "", level="WARNING")
    await_tasks(record.run_id, len(record.tasks))
    report_cancellation(record.run_id)


def _measure(run: Run) -> float:
    return round((datetime.now(UTC) - run.record.started).total_seconds(), 3)
