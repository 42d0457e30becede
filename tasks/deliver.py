from contextlib import suppress
from html import escape
from pathlib import Path
from typing import Any

from ..runtime.findings import conclude_delivery, keep_delivery_findings, recall_delivery_findings
from ..runtime.run import Run, current_run
from ..runtime.stage import current_task, stage
from ..schemas.errors import DamagedWorkspaceError, InputError, UnreachableError
from ..schemas.findings import Finding
from ..schemas.remote import Remote
from ..store.exports import add_own_totals, label_forecast
from ..store.files import read_record, replacing
from ..store.findings import read_findings
from ..store.forecasts import Published, locate_entry, read_latest
from ..store.outbox import clear_outbox, identify, read_outbox
from ..store.remote.folders import deliver_files


def deliver(run: Run) -> None:
    """Comes after the commit, so nothing that goes wrong here fails the run."""
    workspace, destinations, findings = run.workspace, run.settings.destinations, ()
    before = read_findings(workspace)
    if destinations and (latest := read_latest(workspace)):
        waiting = read_outbox(workspace)
        findings = (_describe("unfinished", "The delivery did not finish."),)
        if waiting.keys() & set(map(identify, destinations)):  # If the process is killed, `status` says so.
            keep_delivery_findings(workspace, recall_delivery_findings(workspace) or findings)
        with suppress(TimeoutError):
            findings = _deliver(destinations, latest.forecast, waiting)
    conclude_delivery(run, findings, before)
    if findings:
        _add_to_report(run, findings)


@stage("deliver", cached=False)
def _deliver(
    destinations: tuple[Path | Remote, ...], latest: Published, waiting: dict[str, tuple[str, ...]]
) -> tuple[Finding, ...]:
    """Give each destination the latest forecast, and then those that it has missed."""
    task, run, faults, sent = current_task(), current_run(), {}, 0
    for destination in destinations:
        key = identify(destination)
        try:
            for name in dict.fromkeys([latest.name, *waiting.get(key, ())]):
                sent += _send(destination, name, name == latest.name)
        except (InputError, UnreachableError, DamagedWorkspaceError) as error:
            faults[key] = _describe(key, str(error))
        except Exception as error:  # One destination must not hold up the others.
            faults[key] = _describe(key, run.logbook.redact(f"{destination}: {error!r:.300}."))
    clear_outbox(run.workspace, set(map(identify, destinations)) - set(faults))
    task.unchanged = not (sent or faults)
    return tuple(faults.values())


def _send(destination: Path | Remote, name: str, is_latest: bool) -> bool:
    task = current_task()
    workspace = task.tables.workspace
    entry = read_record(locate_entry(workspace, name) / "forecast.json", Published)
    if not (entry and all(map(workspace.is_intact, entry.tables.values()))):
        if is_latest:
            raise DamagedWorkspaceError(f"Its files in the archive, under {name}, are damaged or gone.")
        task.warn(f"{name} is damaged or gone from the archive, and is not delivered to {destination}")
        return False

    def load() -> dict[str, Any]:
        return add_own_totals(label_forecast(task.tables, entry.tables, entry.created, entry.version))

    if isinstance(destination, Remote) and destination.kind == "database":
        from ..store.remote.databases import deliver_rows  # SQLAlchemy is slow to import.

        sent = deliver_rows(destination, entry, load, is_latest)
    else:
        sent = deliver_files(destination, entry, load, is_latest)
    task.log(f"{name} went to {destination}" if sent else f"{destination} has {name} already")
    return sent


def _describe(key: str, cause: str) -> Finding:
    return Finding(
        id=f"undelivered-{key}",
        kind="undelivered",
        seen=f"A forecast was not delivered. {cause}",
        done="It is kept in the workspace.",
        mend="Mend the destination, or its entry in `destinations`. The next run delivers what it has missed.",
    )


def _add_to_report(run: Run, findings: tuple[Finding, ...]) -> None:
    """The report was drawn before the commit, so they join the line that names the run."""
    path, start = run.workspace.root / run.record.outputs["report"], f"Run {run.record.short_id}. "
    said = escape(" ".join(finding.text for finding in findings))
    with replacing(path) as draft:
        draft.write_text(path.read_text("utf-8").replace(start, f"{start}<strong>{said}</strong> ", 1), "utf-8")
