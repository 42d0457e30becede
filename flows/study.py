"""ingest -> tune -> cross-validate -> fill -> report, on a table without time"""

from pathlib import Path

from ..runtime.entry import flow
from ..runtime.options import RunOptions
from ..runtime.out import write_filled
from ..runtime.session import open_run
from ..schemas.config import check_settings
from ..schemas.settings import InputSettings, Params, SearchMethod, StudyRecipeName, StudySettings
from ..store.runs import RunRecord
from ..tasks.report import keep_report
from ..tasks.study.cross_validate import cross_validate
from ..tasks.study.fill import fill
from ..tasks.study.ingest import ingest
from ..tasks.study.report import report
from ..tasks.study.tune import tune
from . import parameters as p


@flow
def study(
    file: Path,
    target: str,
    zero_is_missing: list[str] | None = None,
    recipe: StudyRecipeName = "auto",
    search: SearchMethod | None = None,
    params: Params | None = None,
    rounds: int = 1,
    out: p.Out = None,
    config: p.Config = None,
    settings: p.Overrides = None,
) -> RunRecord:
    """Learn one column of a plain table from the others, score that, and fill the rows that lack it."""
    with open_run(config, settings, RunOptions(out=out, other_inputs=(file.absolute(),))) as run:
        given = {"target": target, "zero_is_missing": zero_is_missing or (), "params": params or {}, "rounds": rounds}
        asked = check_settings(StudySettings, given | {"recipe": recipe, "search": search}, "as given")
        read = ingest(file.absolute(), asked, InputSettings(encoding=run.settings.encoding))
        tuned = tune(read.table, asked)
        evaluated = cross_validate(read.table, asked, tuned.params)
        filled = fill(read, asked, tuned.params)
        keep_report(run, report(read.table, asked, tuned, evaluated))

        summary, record = evaluated.summary, run.record
        record.params, record.metrics = tuned.params, summary.metrics
        record.accuracy, record.cv_accuracy = summary.accuracy, summary.cv_accuracy
        write_filled(run, filled)
    return run.result
