"""What the tasks of a study hand to each other."""

from dataclasses import dataclass

from ...schemas.records import StudySummary
from ...schemas.tables import Importance, Outcomes, Plain
from ...store.files import Table


@dataclass(frozen=True)
class Read:
    table: Table[Plain]  # With NaN for each zero that stands for a missing value.
    typed: Table[Plain]  # As the file has it.
    cells: Table[Plain]  # The same as text.


@dataclass(frozen=True)
class Evaluated:
    summary: StudySummary
    outcomes: Table[Outcomes]
    importance: Table[Importance]


@dataclass(frozen=True)
class Filled:
    filled: Table[Plain]
    filled_cells: Table[Plain]
