"""ingest -> tune -> cross-validate -> fill -> report, on a table without time"""

from pathlib import Path

from ..runtime.entry import flow
from ..runtime.session import open_run
from ..schemas.config import check_settings
from ..schemas.settings import InputSettings, Params, Search, StudyRecipe, StudySettings
from ..store.runs import RunRecord
from ..tasks.shared import outcome
from ..tasks.shared.out import check_out
from ..tasks.study.evaluate import evaluate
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
    recipe: StudyRecipe = "auto",
    search: Search | None = None,
    params: Params | None = None,
    rounds: int = 1,
    out: p.Out = None,
    config: p.Config = None,
    settings: p.Overrides = None,
) -> RunRecord:
    """Learn one column of a plain table from the others, score that, and fill the rows that lack it."""
    with open_run(config, settings, False, None) as run:
        given = {"target": target, "zero_is_missing": zero_is_missing or (), "params": params or {}, "rounds": rounds}
        question = check_settings(StudySettings, given | {"recipe": recipe, "search": search}, "as given")
        out = check_out(out, run.settings, [file.absolute()])
        read = ingest((file.absolute(),), question, InputSettings(encoding=run.settings.encoding))
        tuned = tune(read.table, question)
        evaluated = evaluate(read.table, question, tuned.params)
        filled = fill(read, question, tuned.params)
        outcome.keep_report(run, report(read.table, question, tuned, evaluated))

        summary, record = evaluated.summary, run.record
        record.params, record.metrics = tuned.params, summary.metrics
        record.accuracy, record.cv_accuracy = summary.accuracy, summary.cv_accuracy
        if out:
            outcome.deliver(
                run, out, run.shelf.read(filled.filled if out.suffix == ".parquet" else filled.filled_cells)
            )
    return run.result
