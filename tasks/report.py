from ..reporting import content
from ..runtime.run import current_run
from ..runtime.stage import current_task, stage
from ..store.files import Stored
from ..store.results import Forecasted, Trained


@stage("report")
def report(flow: str, trained: Trained | None, forecasted: Forecasted | None) -> Stored:
    """Draw the run's report: one HTML file that works offline. It leads with the model that made the forecast."""
    from ..reporting.pages import render_forecast  # Matplotlib is slow to import, and a cached run needs none.

    task, shown = current_task(), forecasted or trained
    assert shown
    read, history = task.tables.read, shown.history
    coming = data = validation = None
    if forecasted:
        predicted = forecasted.predicted
        system = predicted.system or predicted.forecast
        coming = content.Coming(read(predicted.forecast), read(system), read(predicted.daily))
    if trained:
        repaired, validated, importance = trained.repaired, trained.validated, trained.importance
        data = content.Data(read(repaired.clean_weather), read(repaired.ledger), read(trained.history.quarantine))
        backtest, scores, trials = map(read, (validated.backtest, validated.scores, trained.tuned.trials))
        validation = content.Validation(backtest, scores, trials, importance and read(importance))
    if isinstance(shown, Forecasted):
        model, findings = shown.model, shown.findings
        recipe, params, metrics = model.settings.recipe, model.params, model.metrics
    else:
        recipe, params, metrics, findings = shown.recipe, shown.tuned.params, shown.validated.metrics, history.findings
    inputs = content.ForecastReport(
        flow=flow,
        run_id=current_run().record.run_id[:8],
        recipe=recipe,
        params=params,
        counts=read(shown.repaired.clean_counts),
        stations=read(history.stations),
        metrics=metrics,
        verdict=trained and trained.verdict,
        attention=tuple(finding.text for finding in findings),
        credit=history.credit,
        coming=coming,
        data=data,
        validation=validation,
        live=shown.live_scores and read(shown.live_scores),
    )
    page = render_forecast(inputs)
    task.log(f"the report has {len(page) // 1000:,} kB")
    return task.tables.put("report.html", lambda path: path.write_text(page, "utf-8"))
