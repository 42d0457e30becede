"""The rows of a sheet that are set aside, and why."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...schemas.errors import InputError
from ..files import limits
from ..files.sheets import Sheet
from ..layouts.roles import MisreadError
from .cells import read_texts

EXAMPLES = 3
NO_QUARANTINE = pd.DataFrame(columns=["file", "line", "reason", "text"], dtype="str").astype({"line": np.int64})


@dataclass(frozen=True)
class Reason:
    """`mend` is None for what is no sign of a misreading, such as a footer, and so never stops the reading."""

    text: str
    mend: str | None = None
    misread: bool = False  # Whether many such rows are a sign that a column has the wrong role.


class Rejects:
    def __init__(self, sheet: Sheet, rows: int) -> None:
        self.sheet = sheet
        self.kept = np.ones(rows, bool)
        self.rows = rows  # Empty ones are not counted.
        self._found: list[tuple[np.ndarray, Reason, str | None]] = []

    def skip(self, empty: np.ndarray) -> None:
        self.kept[empty] = False
        self.rows -= len(empty)

    def add(self, rows: np.ndarray, reason: Reason, column: str | None = None, *, cells_only: bool = False) -> None:
        """Set aside those of `rows` that are still kept. With `cells_only`, the rest of each row stays in use."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        if len(rows := rows[self.kept[rows]]):
            self._found.append((rows, reason, column))
            self.kept[rows] = cells_only

    def close(self, most: float = limits.UNUSABLE_SHARE) -> pd.DataFrame:
        """The Quarantine, or an InputError if over the share `most` of the rows is unusable."""
        faults = sorted((found for found in self._found if found[1].mend), key=lambda found: -len(found[0]))
        if (unusable := sum(len(rows) for rows, *_ in faults)) > most * self.rows:
            raise self._explain(f"{unusable:,} of {self.rows:,} rows cannot be used", faults)
        if not self.kept.any():
            raise self._explain("no row can be used" if self._found else "there is a header, but no rows", self._found)
        if not self._found:
            return NO_QUARANTINE.copy(deep=False)
        rows = np.concatenate([rows for rows, *_ in self._found])
        reasons = [f"{column}: {reason.text}" if column else reason.text for _, reason, column in self._found]
        distinct, places = np.unique(rows, return_inverse=True)
        lines, texts = self.sheet.locate(distinct)
        table = pd.DataFrame({"file": self.sheet.name, "line": lines[places].astype(np.int64)})
        table["reason"] = np.repeat(reasons, [len(rows) for rows, *_ in self._found])
        table["text"] = pd.array(texts, "str")[places]
        return table.astype({"file": "str", "reason": "str"}).sort_values("line", kind="stable", ignore_index=True)

    def _explain(self, problem: str, found: list[tuple[np.ndarray, Reason, str | None]]) -> InputError:
        lines = [f"{self.sheet.name}: {problem}."]
        for rows, reason, column in found[:2]:
            first = np.sort(rows)[:EXAMPLES]
            numbers, texts = self.sheet.locate(first)
            values = read_texts(self.sheet.column(column), first) if column else texts
            where = f", column `{column}`" if column else ""
            for number, value in zip(numbers, values, strict=True):
                lines.append(f"  {self.sheet.unit_of_place} {number}{where}: '{value[:80]}': {reason.text}")
        if found and found[0][1].misread:
            return MisreadError(f"{lines[0][:-1]}, such as{lines[1][1:]}")
        return InputError("\n".join([*lines, (found[0][1].mend if found else None) or "Export the file again."]))
