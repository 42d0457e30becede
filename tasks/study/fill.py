from ...forecasting.study import fill_target
from ...runtime.run import current_run
from ...runtime.stage import stage
from ...schemas.settings import Params, StudySettings
from ...schemas.tables import Plain
from .results import Filled, Read

DIGITS = 6  # Significant ones. More would claim a precision that no prediction has.


@stage("fill")
def fill(read: Read, question: StudySettings, params: Params) -> Filled:
    """Predict the target where it is missing. Every other cell stays as it came."""
    run = current_run()
    shelf, name = run.shelf, question.target
    guesses = fill_target(shelf.read(read.table), question, params)
    typed, cells = shelf.read(read.typed), shelf.read(read.cells)
    if guesses.dtype.kind == "f" and len(guesses):
        guesses = guesses.map(lambda value: float(f"{value:.{DIGITS}g}"))
        typed[name] = typed[name].astype(float)
    if len(guesses):
        typed.loc[guesses.index, name] = guesses
        cells.loc[guesses.index, name] = guesses.astype(str).str.removesuffix(".0")
    run.log(f"{len(guesses):,} rows of {name} filled")
    return Filled(shelf.write("filled", typed, Plain), shelf.write("filled_cells", cells, Plain))
