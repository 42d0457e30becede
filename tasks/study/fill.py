from ...forecasting.study.analysis import fill_target
from ...runtime.stage import current_task, stage
from ...schemas.settings import Params, StudySettings
from ...schemas.tables import Plain
from ...store.results import Filled, StudyTables

DIGITS = 6  # Significant ones. More would claim a precision that no prediction has.


@stage("fill", outputs=("filled",))
def fill(read: StudyTables, study: StudySettings, params: Params) -> Filled:
    """Predict the target where it is missing. Every other cell stays as it came."""
    task = current_task()
    tables, name = task.tables, study.target
    guesses = fill_target(tables.read(read.table), study, params)
    typed, cells = tables.read(read.typed), tables.read(read.cells)
    if guesses.dtype.kind == "f" and len(guesses):
        guesses = guesses.map(lambda value: float(f"{value:.{DIGITS}g}"))
        typed[name] = typed[name].astype(float)
    if len(guesses):
        typed.loc[guesses.index, name] = guesses
        cells.loc[guesses.index, name] = guesses.astype(str).str.removesuffix(".0")
    task.log(f"{len(guesses):,} rows of {name} filled")
    return Filled(tables.write("filled", typed, Plain), tables.write("filled_cells", cells, Plain))
