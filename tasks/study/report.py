from ...reporting.content import StudyReport
from ...reporting.pages import render_study
from ...runtime.stage import current_task, stage
from ...schemas.settings import StudySettings
from ...schemas.tables import Plain
from ...store.files import Stored, Table
from ...store.results import Evaluated, Tuned


@stage("report")
def report(table: Table[Plain], study: StudySettings, tuned: Tuned, evaluated: Evaluated) -> Stored:
    """Draw the study's report."""
    task = current_task()
    frames = map(task.tables.read, (table, evaluated.outcomes, tuned.trials, evaluated.importance))
    page = render_study(StudyReport(study.recipe, tuned.params, evaluated.summary, *frames))
    task.log(f"the report has {len(page) // 1000:,} kB")
    return task.tables.put("report.html", lambda path: path.write_text(page, "utf-8"))
