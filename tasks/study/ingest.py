from pathlib import Path

from ...forecasting.study.analysis import prepare_study
from ...runtime.inputs import reading_files
from ...runtime.stage import current_task, stage
from ...schemas.settings import InputSettings, StudySettings
from ...schemas.tables import Plain
from ...sources.files.find import pick_only_file
from ...sources.study_table import read_plain
from ...store.results import StudyTables


@stage("ingest", outputs=("table",))
def ingest(file: Path, study: StudySettings, settings: InputSettings) -> StudyTables:
    """Read the table, and check that it can be studied."""
    task = current_task()
    with reading_files(task.tables.workspace, [file]) as files:
        plain = read_plain(pick_only_file(files, "A study"), settings)
    table = prepare_study(plain.typed, study)
    task.log(*plain.notes, f"{table[study.target].isna().sum():,} of {len(table):,} rows lack {study.target}")
    frames = {"table": table, "typed": plain.typed, "cells": plain.cells}
    return StudyTables(**{name: task.tables.write(name, frame, Plain) for name, frame in frames.items()})
