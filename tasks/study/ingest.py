from pathlib import Path

from ...forecasting.study import prepare_study
from ...runtime.run import current_run
from ...runtime.stage import stage
from ...schemas.settings import InputSettings, StudySettings
from ...schemas.tables import Plain
from ...sources.plain import read_plain
from ..shared.inputs import only_file, unchanging
from ..shared.keys import by_content
from .results import Read


@stage("ingest", describe=by_content)
def ingest(file: tuple[Path, ...], question: StudySettings, settings: InputSettings) -> Read:
    """Read the table, and see that the question can be asked of it."""
    run = current_run()
    with unchanging(run.workspace, file) as files:
        plain = read_plain(only_file(files, "A study"), settings)
    table = prepare_study(plain.typed, question)
    run.log(*plain.notes, f"{table[question.target].isna().sum():,} of {len(table):,} rows lack {question.target}")
    frames = {"table": table, "typed": plain.typed, "cells": plain.cells}
    return Read(**{name: run.shelf.write(name, frame, Plain) for name, frame in frames.items()})
