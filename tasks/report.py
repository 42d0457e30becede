from ..reporting import content
from ..runtime.run import current_run
from ..runtime.stage import stage
from .shared.results import Predicted, Reported, Subject, Training


@stage("report")
def report(flow: str, subject: Subject, training: Training | None, predicted: Predicted | None) -> Reported:
    """Draw the run's report: one HTML file that works offline."""
    from ..reporting.pages import (
        render_forecast,
    )  # The plotting library is slow to import, and a cached run needs none.

    run = current_run()
    read = run.shelf.read
    coming = data = validation = None
    if predicted:
        system = predicted.system or predicted.forecast
        coming = content.Coming(read(predicted.forecast), read(system), read(predicted.daily))
    if training:
        repaired, validated, importance = training.repaired, training.validated, training.importance
        data = content.Data(read(repaired.clean_weather), read(repaired.ledger), read(training.quarantine))
        validation = content.Validation(
            read(validated.backtest), read(validated.scores), read(training.trials), importance and read(importance)
        )
    page = render_forecast(
        content.ForecastReport(
            flow=flow,
            run_id=run.record.run_id[:8],
            recipe=subject.recipe,
            params=subject.params,
            counts=read(subject.counts),
            stations=read(subject.stations),
            metrics=subject.metrics,
            verdict=training and training.verdict,
            attention=subject.attention,
            credit=subject.credit,
            coming=coming,
            data=data,
            validation=validation,
            live=subject.live and read(subject.live),
        )
    )
    run.log(f"the report has {len(page) // 1000:,} kB")
    return Reported(run.shelf.put("report.html", lambda path: path.write_text(page, "utf-8")))
