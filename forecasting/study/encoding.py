"""Encode a user's table as numbers: choose the input columns, and decide whether the target holds classes."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

MAX_NUMBERED_CLASSES = 10  # Whole numbers with no more values than this are grades or codes, not amounts.
ROWS_A_CLASS = 5  # With fewer rows per distinct value, even a few whole numbers count as amounts.
MAX_LEVELS = 30  # A text column is one-hot encoded on this many of its commonest values.
FREE_TEXT_SHARE = 0.5  # Text with more distinct values than this share of its cells is names, ids or prose.
ID_HEADER = re.compile(r"(?i:(^|[\W_])(id|index|key|row|instant)$|^unnamed)|[a-z]I[dD]$")


@dataclass(frozen=True)
class Encoded:
    inputs: pd.DataFrame  # Floats, with NaN for a missing number. Rows are in the table's order, columns numbered.
    sources: pd.Index  # The table's column behind each input.
    target: np.ndarray  # Floats, or the integer codes of `classes`. Meaningless where not `known`.
    known: np.ndarray
    classes: pd.Index | None

    def decode(self, values: np.ndarray) -> pd.Series:
        """Convert encoded target values back to the table's class labels or numbers."""
        return pd.Series(values if self.classes is None else self.classes.take(values))


def encode(table: pd.DataFrame, target: str) -> Encoded:
    """Encode inputs and target. No input depends on the target, so encoding once for all folds leaks nothing."""
    parts = {name: _encode_column(table[name]) for name in list_inputs(table, target)}
    sources = pd.Index(list(parts)).repeat([part.shape[1] for part in parts.values()])
    inputs, column = pd.DataFrame(np.hstack(list(parts.values()))), table[target]
    if has_classes(column):
        codes, classes = pd.factorize(column, sort=True)
        return Encoded(inputs, sources, codes, codes >= 0, pd.Index(classes))
    return Encoded(inputs, sources, column.to_numpy(float, na_value=np.nan), column.notna().to_numpy(), None)


def list_inputs(table: pd.DataFrame, target: str) -> list[str]:
    """All columns but the target, ids, free text and those that never change."""
    return [name for name in table.columns if name != target and _can_inform(table[name])]


def has_classes(column: pd.Series) -> bool:
    """Whether a target names classes: text, two values, or a few whole numbers that repeat.

    >>> has_classes(pd.Series([1, 2, 3] * 5)), has_classes(pd.Series([1.5, 2, 3] * 5))
    (True, False)
    """
    if not _is_number(column):
        return True
    values = column.dropna().unique()
    few = len(values) <= min(MAX_NUMBERED_CLASSES, column.count() / ROWS_A_CLASS)
    return len(values) <= 2 or bool(few and (values % 1 == 0).all())


def is_free_text(column: pd.Series) -> bool:
    return not _is_number(column) and column.nunique() > FREE_TEXT_SHARE * column.count()


def _can_inform(column: pd.Series) -> bool:
    if _is_number(column) or column.dtype.kind == "M":
        return column.nunique() > 1 and not (ID_HEADER.search(str(column.name)) and column.dropna().is_unique)
    return column.nunique(dropna=False) > 1 and not is_free_text(column)


def _encode_column(column: pd.Series) -> np.ndarray:
    if column.dtype.kind == "M":
        column = (column - column.min()).dt.total_seconds()
    if _is_number(column):
        return column.to_numpy(float, na_value=np.nan)[:, None]
    codes = pd.factorize(column, use_na_sentinel=False)[0]
    commonest = np.argsort(-np.bincount(codes), kind="stable")[:MAX_LEVELS]
    return (codes[:, None] == commonest).astype(float)


def _is_number(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"
