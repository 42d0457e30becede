from ...reporting.content import StudyReport
from ...runtime.run import current_run
from ...runtime.stage import stage
from ...schemas.settings import StudySettings
from ...schemas.tables import Plain
from ...store.files import Table
from ..shared.results import Reported, Tuned
from .results import Evaluated


@stage("report")
def report(table: Table[Plain], question: StudySettings, tuned: Tuned, evaluated: Evaluated) -> Reported:
    """Draw the study's report."""
    from ...reporting.pages import render_study  # The plotting library is slow to import, and a cached run needs none.

    run = current_run()
    frames = map(run.shelf.read, (table, evaluated.outcomes, tuned.trials, evaluated.importance))
    page = render_study(StudyReport(run.record.run_id[:8], question.recipe, tuned.params, evaluated.summary, *frames))
    run.log(f"the report has {len(page) // 1000:,} kB")
    return Reported(run.shelf.put("report.html", lambda path: path.write_text(page, "utf-8")))
