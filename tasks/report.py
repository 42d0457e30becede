from html import escape

from pyarrow.parquet import read_schema

from ..forecasting.evaluation.metrics import allow_for_availability
from ..forecasting.event_drivers import select_events
from ..reporting import content
from ..reporting.pages import render_forecast
from ..runtime.run import Run
from ..runtime.stage import current_task, stage
from ..schemas.columns import WEATHER
from ..schemas.findings import Finding
from ..store.files import Stored
from ..store.results import Forecasted, Trained
from ..store.runs import locate_run


@stage("report")
def report(
    flow: str,
    trial: bool,
    trained: Trained | None,
    forecasted: Forecasted | None,
    findings: tuple[Finding, ...],
    system: str = "",
) -> Stored:
    """Draw the run's report: one HTML file that works offline. It leads with the model that made the forecast."""
    task, shown = current_task(), forecasted or trained
    assert shown
    read, history = task.tables.read, shown.history
    coming = data = validation = live_plans = None
    if forecasted:
        predicted = forecasted.predicted
        rows, totals, daily = map(read, (predicted.forecast, predicted.system or predicted.forecast, predicted.daily))
        coming = content.Coming(rows, totals, daily, predicted.reasons, select_events(read(predicted.drivers)))
        live_plans = predicted.plan_scores and read(predicted.plan_scores)
    if trained:
        repaired, validated, importance = trained.repaired, trained.validated, trained.importance
        data = content.Data(read(repaired.clean_weather), read(repaired.ledger), read(trained.history.quarantine))
        backtest, scores, trials = map(read, (validated.backtest, validated.scores, trained.tuned.trials))
        backtest = allow_for_availability(backtest)  # As it is scored: demand cannot be held against rides.
        shares, plans = (table and read(table) for table in (importance, validated.plan_scores))
        validation = content.Validation(backtest, scores, trials, shares, validated.weather, plans)
    if isinstance(shown, Forecasted):
        recipe, params, expected = shown.model.settings.recipe, shown.model.params, shown.model.scores
    else:
        recipe, params, expected = shown.recipe, shown.tuned.params, shown.validated.scores
    readings = read_schema(task.tables.workspace.locate(shown.repaired.clean_weather)).names
    inputs = content.ForecastReport(
        system=system,
        flow=flow,
        trial=trial,
        recipe=recipe,
        params=params,
        counts=read(shown.repaired.clean_counts),
        stations=read(history.stations),
        scores=read(expected),
        has_status=history.availability is not None,
        has_weather=not WEATHER.keys().isdisjoint(readings),
        verdict=trained and trained.verdict,
        attention=tuple(finding.text for finding in findings),
        credit=history.credit,
        coming=coming,
        data=data,
        validation=validation,
        live=shown.live_scores and read(shown.live_scores),
        live_plans=live_plans,
    )
    page = render_forecast(inputs)
    task.log(f"the report has {len(page) // 1000:,} kB")
    return task.tables.put("report.html", lambda path: path.write_text(page, "utf-8"))


def keep_report(run: Run, report: Stored) -> None:
    """A report may be that of an earlier run, so the line that names this run and its outcome is added to its copy."""
    path, line = locate_run(run.workspace, run.record) / "report.html", run.record.name_outcome()[1]
    page = run.workspace.locate(report).read_text("utf-8")
    page = page.replace(content.OUTCOME_MARK, escape(f"Run {run.record.short_id}. {line}"), 1)
    run.changes.draft(path).write_text(page, "utf-8")
    run.record.outputs["report"] = run.workspace.relate(path)
