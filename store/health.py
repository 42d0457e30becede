"""What `status` shows: whether the workspace needs a person."""

from datetime import datetime
from itertools import islice

from ..schemas.records import LiveHealth, Metrics, Record
from .forecasts import read_latest, read_live
from .models import list_versions, read_champion
from .runs import RunRecord, list_runs_unlocked
from .workspace import Workspace

SHOWN_RUNS = 5
SEARCHED_RUNS = 30  # For the last run of each kind. A week of daily forecasts must not hide a failed training.
DAY_SECONDS = 86_400


class Status(Record):
    ok: bool
    attention: list[str]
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


def assess_workspace(workspace: Workspace, expected_delay_days: float) -> Status:
    runs = list(islice(list_runs_unlocked(workspace), SEARCHED_RUNS))
    attention, shown = _list_failures(runs), [run.with_absolute_paths(workspace) for run in runs[:SHOWN_RUNS]]
    if not (champion := read_champion(workspace)):
        return Status(ok=False, attention=["There is no model yet. Run `bikecast train`.", *attention], runs=shown)

    newest, model = list_versions(workspace)[-1], champion.model
    refused = not newest.verdict.promoted and newest.created > champion.created
    if refused and not _has_trained_since(runs, newest.created):
        attention.append(f"Model version {newest.number} was refused: {newest.verdict.reason}.")
    latest, live = read_latest(workspace), read_live(workspace, champion.lineage)
    forecast = latest.forecast if latest and latest.forecast.lineage == champion.lineage else None
    counts_end = max(model.history.end, forecast.counts_end if forecast else model.history.end, key=_on_clock)
    now = _on_clock(datetime.now(model.history.end.tzinfo))
    age = (now - _on_clock(counts_end)).total_seconds() / DAY_SECONDS
    if forecast:
        attention += forecast.attention
    # Only a forecast that was made for the present can fall behind it. One on last year's file is not late.
    if forecast and forecast.as_of == "now":
        if _on_clock(forecast.end) < now:
            attention.append("The latest forecast has run out. Is `bikecast serve` running?")
        if age > expected_delay_days and not forecast.attention:
            attention.append(f"The data is stale: the newest count is {age:.0f} days old.")
    return Status(
        ok=not attention,
        attention=attention,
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


def _list_failures(runs: list[RunRecord]) -> list[str]:
    """The last training and the last forecast, if they failed. Trials and backtests change nothing, so do not count."""
    ended = [run for run in runs if run.state != "Running" and not run.trial]
    last = (next((run for run in ended if run.flow in (flow, "run")), None) for flow in ("train", "predict"))
    failed = {run.run_id: run for run in last if run and run.state != "Completed" and not _is_mended(run, ended)}
    return [f"Run {run.run_id[:8]} ({run.flow}) {run.state.lower()}: {run.error}" for run in failed.values()]


def _is_mended(failed: RunRecord, runs: list[RunRecord]) -> bool:
    """A failed `run` is behind us once either of its halves has worked."""
    return failed.flow == "run" and any(run.state == "Completed" and run.started > failed.started for run in runs)


def _has_trained_since(runs: list[RunRecord], time: datetime) -> bool:
    """Taking a bad export away again gives the champion once more, and no new version."""
    gated = (run for run in runs if run.promoted is not None and not run.trial and run.started > time)
    return next((bool(run.promoted) for run in gated), False)


def _on_clock(time: datetime) -> datetime:
    return time.replace(tzinfo=None)
