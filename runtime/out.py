"""The `--out` file: a run's main table, or a workbook with a sheet for each of its tables."""

from typing import Any

from ..store.exports import export_forecast, export_tables, label_forecast
from ..store.files import Table, read_record
from ..store.forecasts import Published
from ..store.models import Version, locate_version
from ..store.results import Filled, Forecasted
from .run import Run

CODE = r"0\d|\d{16}"  # Digits that a number would lose: a leading zero, or more than Excel keeps.


def write_out(run: Run, **tables: Table[Any] | None) -> None:
    """The main table comes first."""
    if run.out:
        frames = {name: run.tables.read(table) for name, table in tables.items() if table}
        export_tables(frames, run.changes.draft(run.out))
        run.record.outputs["out"] = str(run.out)


def write_forecast(run: Run, forecasted: Forecasted, champion: Version, format: str | None) -> None:
    if format:
        write_out(run, submission=forecasted.predicted.submission)
    elif run.out:
        tables = {name: table for name, table in vars(forecasted.predicted).items() if isinstance(table, Table)}
        if what_if := forecasted.contrasted:
            tables = {"forecast": what_if.scenario, "daily": what_if.scenario_daily}
        is_kept = not run.record.trial or locate_version(run.workspace, champion.number).exists()
        issued, version = run.record.started, champion.number if is_kept else None
        folder = (run.workspace.root / run.record.outputs["forecast"]).parent
        if earlier := read_record(folder / "forecast.json", Published):  # It has been published before.
            issued, version = earlier.created, earlier.version
        frames = label_forecast(run.tables, {**tables, "stations": forecasted.history.stations}, issued, version)
        export_forecast(frames, run.changes.draft(run.out))
        run.record.outputs["out"] = str(run.out)


def write_filled(run: Run, filled: Filled) -> None:
    """CSV gets the cells as they came, Parquet gets numbers, and a workbook numbers but for codes such as 0012."""
    if not run.out or run.out.suffix.lower() != ".xlsx":
        write_out(run, filled=filled.filled if run.out and run.out.suffix == ".parquet" else filled.filled_cells)
        return
    typed, cells = run.tables.read(filled.filled), run.tables.read(filled.filled_cells)
    codes = {str(name): column for name, column in cells.items() if column.str.match(CODE).any()}
    export_tables({"filled": typed.assign(**codes)}, run.changes.draft(run.out))
    run.record.outputs["out"] = str(run.out)
