"""A run's findings: one list for its record, the workspace, the alerts and Prefect's UI."""

import re
from itertools import islice

from ..schemas.findings import Finding, ScreenMemory
from ..store.files import write_record
from ..store.findings import OpenFindings, Topic, read_findings
from ..store.health import SEARCHED_RUNS, list_failures
from ..store.runs import list_runs
from ..store.workspace import Workspace
from .alerts import Alert, send_alerts
from .artifacts import show_text
from .run import Run

SUBJECTS = {
    "held": "some new counts are held back",
    "doubt": "some new counts need a look",
    "refused": "a new model was refused",
    "stale": "the data is stale",
    "live_error": "the live error is far above the expected one",
    "past_future": "the future file is out of date",
    "unknown_station": "an event or a closure names an unknown station",
    "weather_service": "the weather service failed",
    "status": "there is no recent status of the stations",
    "status_mismatch": "the status does not match the counts",
    "undelivered": "a forecast was not delivered",
}
# A mend that names a command, and how it is done in the UI.
IN_THE_UI = {
    r"run `bikecast accept (\S+)`": r"start a custom run of retrain with accept set to \1",
    r"train with --force": "start a custom run of retrain with force switched on",
    r"an earlier --as-of": "an earlier as_of",
    r"`bikecast logs[^`]*`": "The run's Logs tab",
}


def recall_findings(run: Run) -> OpenFindings:
    """Those of the workspace, with what this run has changed so far. Deliveries are judged after its commit."""
    if not run.open_findings:
        run.open_findings.append(read_findings(run.workspace).renew("delivery", ()))
    return run.open_findings[-1]


def forget_findings(run: Run) -> None:
    """A new start leaves another system's findings behind."""
    run.open_findings.append(OpenFindings())


def accept_finding(run: Run, wanted: str) -> None:
    finding = recall_findings(run).pick(wanted)
    run.open_findings.append(recall_findings(run).accept(finding))
    run.log(f"accepted {finding.id}: {finding.seen}")


def record_findings(run: Run, topic: Topic, findings: tuple[Finding, ...], memory: ScreenMemory | None = None) -> None:
    """Replace the open findings of a topic."""
    run.open_findings.append(recall_findings(run).renew(topic, findings, memory))


def conclude_findings(run: Run) -> tuple[Finding, ...]:
    """Give the run's findings to every place that shows them. They are kept and alerted only if it completes."""
    found, record = recall_findings(run), run.record
    runs = [record.model_copy(update={"state": "Completed"}), *islice(list_runs(run.workspace), 1, SEARCHED_RUNS)]
    record.list_findings([*list_failures(runs), *found.findings])
    run.log(*record.attention, level="WARNING")
    _show_findings(run)
    if not record.trial:
        run.alerts.extend(list_alerts(read_findings(run.workspace), found, record.run_id, record.promoted is False))
        run.changes.write(run.workspace.findings, found.renew("delivery", recall_delivery_findings(run.workspace)))
    return tuple(record.findings)


def recall_delivery_findings(workspace: Workspace) -> tuple[Finding, ...]:
    return read_findings(workspace).by_topic.get("delivery", ())


def keep_delivery_findings(workspace: Workspace, findings: tuple[Finding, ...]) -> None:
    if findings != recall_delivery_findings(workspace):
        write_record(workspace.findings, read_findings(workspace).renew("delivery", findings))


def conclude_delivery(run: Run, findings: tuple[Finding, ...], before: OpenFindings) -> None:
    """As `conclude_findings`, for those that come after the commit. One outage alerts once."""
    keep_delivery_findings(run.workspace, findings)
    if findings:
        run.record.list_findings([*run.record.findings, *findings])
        run.log(*(finding.text for finding in findings), level="WARNING")
        _show_findings(run)
    if alerts := list_alerts(before, OpenFindings(by_topic={"delivery": findings}), run.record.run_id, False):
        run.log(*send_alerts(run.workspace, alerts, run.settings.alert_urls))


def _show_findings(run: Run) -> None:
    if findings := run.record.findings:
        show_text("findings", "Needs a person", [word_for_ui(finding.text) for finding in findings])


def list_alerts(before: OpenFindings, after: OpenFindings, run_id: str, refused: bool) -> list[Alert]:
    """One for each kind of finding that is new, but one for all that are about the data."""
    known = {(finding.id, finding.flag) for finding in before.findings}
    new = [finding for finding in after.findings if (finding.id, finding.flag) not in known]
    data = [finding for finding in new if finding in after.by_topic.get("data", ())]
    other = [finding for finding in new if finding not in data]
    groups = {first.kind: [finding for finding in other if finding.kind == first.kind] for first in other}
    if data:
        kind = "refused" if refused else "held" if any(finding.flag for finding in data) else "doubt"
        groups[kind] = data + groups.get(kind, [])
    bodies = {kind: "\n".join(finding.text for finding in findings) for kind, findings in groups.items()}
    return [Alert(kind=kind, event=run_id, subject=f"bikecast: {SUBJECTS[kind]}", body=bodies[kind]) for kind in bodies]


def word_for_ui(text: str) -> str:
    """
    >>> word_for_ui("If it is right, run `bikecast accept level-2024-05-06`.")
    'If it is right, start a custom run of retrain with accept set to level-2024-05-06.'
    """
    for command, in_the_ui in IN_THE_UI.items():
        text = re.sub(command, in_the_ui, text)
    return text
