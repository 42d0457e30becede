"""What `status` shows: whether the workspace needs a person."""

from collections.abc import Iterator
from datetime import datetime
from itertools import islice

from ..schemas.findings import Finding, describe_staleness
from ..schemas.records import LiveHealth, Metrics, Record
from .findings import read_findings
from .forecasts import LatestRecord, read_latest, read_live
from .models import Version, is_history_intact, list_versions, read_champion
from .runs import RunRecord, list_runs_unlocked
from .workspace import Workspace

SHOWN_RUNS = 5
SEARCHED_RUNS = 30  # For the last run of each kind. A week of daily forecasts must not hide a failed training.
DAY_SECONDS = 86_400


class WorkspaceHealth(Record):
    ok: bool
    findings: list[Finding]
    attention: list[str]  # Their sentences.
    champion: int | None = None
    recipe: str | None = None
    trained: datetime | None = None
    expected: Metrics | None = None
    counts_end: datetime | None = None
    data_age_days: float | None = None
    forecast_start: datetime | None = None
    forecast_end: datetime | None = None
    live: LiveHealth | None = None
    runs: list[RunRecord]


def assess_workspace(workspace: Workspace, expected_delay_days: float) -> WorkspaceHealth:
    """The open findings, and those that come up between runs."""
    runs = list(islice(list_runs_unlocked(workspace), SEARCHED_RUNS))
    failures, shown = list_failures(runs), [run.with_absolute_paths(workspace) for run in runs[:SHOWN_RUNS]]
    if not (champion := read_champion(workspace)):
        findings = [_make_finding("no_model", "There is no model yet.", "Run `bikecast train`."), *failures]
        return WorkspaceHealth(
            ok=False, findings=findings, attention=[finding.text for finding in findings], runs=shown
        )

    list_versions(workspace)  # A record that cannot be read is an error here, before it stops a scheduled run.
    model, latest, live = champion.model, read_latest(workspace), read_live(workspace, champion.lineage)
    forecast = latest.forecast if latest and latest.forecast.lineage == champion.lineage else None
    counts_end = max(model.history.end, forecast.counts_end if forecast else model.history.end, key=_on_clock)
    now = datetime.now(model.history.end.tzinfo)
    age = (_on_clock(now) - _on_clock(counts_end)).total_seconds() / DAY_SECONDS
    findings = [*failures, *read_findings(workspace).findings, *_find_lost_files(workspace, champion, latest)]
    # Only a forecast that was made for the present can fall behind it. One on last year's file is not late.
    if forecast and _on_clock(forecast.created.astimezone(now.tzinfo)) < _on_clock(forecast.end) < _on_clock(now):
        seen = f"The latest forecast has run out: it ends at {forecast.end:%Y-%m-%d %H:%M}."
        findings.append(
            _make_finding("run_out", seen, "Start `bikecast serve`, or run `bikecast predict --as-of now`.")
        )
    if forecast and forecast.as_of == "now" and age > expected_delay_days and "stale" not in {f.kind for f in findings}:
        findings.append(describe_staleness(counts_end, age, expected_delay_days))
    return WorkspaceHealth(
        ok=not findings,
        findings=findings,
        attention=[finding.text for finding in findings],
        champion=champion.number,
        recipe=model.settings.recipe,
        trained=champion.created,
        expected=model.metrics,
        counts_end=counts_end,
        data_age_days=round(age, 1),
        forecast_start=forecast and forecast.origin,
        forecast_end=forecast and forecast.end,
        live=live and live.health,
        runs=shown,
    )


def list_failures(runs: list[RunRecord]) -> list[Finding]:
    """The last training and the last forecast, if they failed. Trials and backtests change nothing, so do not count."""
    ended = [run for run in runs if run.state not in ("Running", "Cancelled") and not run.trial]
    last = (next((run for run in ended if run.flow in (flow, "run")), None) for flow in ("train", "predict"))
    failed = {run.run_id: run for run in last if run and run.state != "Completed" and not _is_mended(run, ended)}
    return [describe_failed_run(run) for run in failed.values()]


def describe_failed_run(run: RunRecord) -> Finding:
    kind, name = run.state.lower(), run.short_id
    seen, done = (
        f"Run {name} ({run.flow}) {kind}: {run.error}",
        "The champion and the published forecast are unchanged.",
    )
    return Finding(
        id=f"{kind}-{name}", kind=kind, seen=seen, done=done, mend=f"`bikecast logs {name}` has the details."
    )


def _find_lost_files(workspace: Workspace, champion: Version, latest: LatestRecord | None) -> Iterator[Finding]:
    if not is_history_intact(workspace, champion.model.history):
        mend = "Go back with `bikecast rollback`, or train with --force."
        yield _make_finding("damaged_model", f"The tables of version {champion.number} are damaged or gone.", mend)
    lost = [file.path for file in latest.files.values() if not workspace.is_intact(file)] if latest else []
    if not latest and any(workspace.forecasts.glob("archive/*/forecast.json")):
        lost = ["forecasts/latest.json"]
    if lost and not workspace.is_locked():  # A run may be replacing them.
        seen = f"The published forecast is gone or has been changed: {', '.join(lost)}."
        yield _make_finding("lost_forecast", seen, "`bikecast predict` publishes it again.")


def _make_finding(kind: str, seen: str, mend: str) -> Finding:
    return Finding(id=kind, kind=kind, seen=seen, done="", mend=mend)


def _is_mended(failed: RunRecord, runs: list[RunRecord]) -> bool:
    """A failed `run` is behind us once either of its halves has worked."""
    return failed.flow == "run" and any(run.state == "Completed" and run.started > failed.started for run in runs)


def _on_clock(time: datetime) -> datetime:
    return time.replace(tzinfo=None)
