"""Cleaning up after runs that died. The caller holds the workspace's lock, so no run is under way."""

from itertools import islice

from ..store.files import write_record
from ..store.health import describe_failed_run
from ..store.journal import settle
from ..store.runs import RunRecord, list_runs, locate_run, mark_cancelled, mark_crashed
from ..store.workspace import Workspace
from .alerts import Alert
from .client import is_cancelled, report_cancellation, report_crash


def recover(workspace: Workspace) -> list[Alert]:
    """Finish or drop pending changes, and end the run that died, here and in Prefect."""
    settle(workspace)
    alerts = []
    for run in islice(list_runs(workspace), 1):  # Every run recovers before it starts, so only the last can be open.
        if run.state == "Running" and is_cancelled(run.run_id):  # The worker kills a run that is slow to stop.
            report_cancellation(run.run_id)
            write_record(locate_run(workspace, run) / "run.json", mark_cancelled(run))
        elif run.state == "Running":
            crashed = mark_crashed(run)
            report_crash(run.run_id, crashed.error or "")
            write_record(locate_run(workspace, run) / "run.json", crashed)
            alerts.append(describe_failure(crashed))
    return alerts


def describe_failure(run: RunRecord) -> Alert:
    kind = run.state.lower()
    where = f" in {run.tasks[-1].name}" if run.tasks and run.tasks[-1].state == run.state else ""
    subject, body = f"bikecast: {run.flow} {kind}{where}", describe_failed_run(run).text
    return Alert(kind=kind, event=run.run_id, subject=subject, body=body)
