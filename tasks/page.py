from datetime import datetime

from ..forecasting.event_drivers import select_events
from ..reporting.content import Coming, PlannerContent
from ..reporting.pages import render_planner
from ..runtime.stage import current_task, stage
from ..schemas.findings import Finding
from ..schemas.times import align
from ..store.files import Stored
from ..store.results import Ingested, Predicted


@stage("page")
def page(
    predicted: Predicted, history: Ingested, start: datetime, findings: tuple[Finding, ...], recipe: str, system: str
) -> Stored:
    """Draw the planner's page: one HTML file that works offline."""
    task = current_task()
    rows, totals, daily = map(
        task.tables.read, (predicted.forecast, predicted.system or predicted.forecast, predicted.daily)
    )
    content = PlannerContent(
        system=system,
        recipe=recipe,
        step="day" if history.daily else "hour",
        start=align(start, history.zone),
        coming=Coming(rows, totals, daily, predicted.reasons, select_events(task.tables.read(predicted.drivers))),
        stations=task.tables.read(history.stations),
        plan=predicted.plan and task.tables.read(predicted.plan),
        attention=tuple(finding.text for finding in findings),
        credit=history.credit,
    )
    html = render_planner(content)
    task.log(f"the planner's page has {len(html) // 1000:,} kB")
    return task.tables.put("page.html", lambda path: path.write_text(html, "utf-8"))
