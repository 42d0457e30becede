"""Columns of cells as text or numbers. A column repeats few values, so each distinct one is parsed once."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute

pc: Any = pyarrow.compute  # Its functions are made at import, so a type checker cannot see them.
type Column = Any  # A pyarrow.ChunkedArray. Arrow ships no type hints.

ABSENT = ("", "na", "n/a", "#n/a", "nan", "null", "none", "nil", "<na>", "\\n", "-", "--", "–", "—", "?", ".")
FEW = 1000  # The distinct values that pandas is told to expect. Or else it makes room for one in each row.
TEXT = pd.StringDtype(na_value=np.nan)  # What `str` stands for. Looking that name up is slow.
_GROUPING = "[ '’]"
_POINT = r"[+-]?(?:(?:\d+|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?"
_COMMA = r"[+-]?(?:(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d*)?|,\d+)(?:[eE][+-]?\d+)?"
NUMBER = re.compile(f"{_POINT}|{_COMMA}")
_DRESSED = re.compile(r"^'([=+\-@])|^([0-9]+)\.0$")
_NO_LABEL = {"", "NULL", "null", "NaN", "nan", "\\N"}
_BLANK, _ABSENT = pa.array([""]), pa.array(ABSENT)


@dataclass(frozen=True)
class Numbers:
    values: np.ndarray  # Floats, NaN where the cell is empty or holds no number.
    unread: np.ndarray  # Where a cell holds something that is not a number.


def factorize(column: Column) -> tuple[np.ndarray, pd.Series]:
    """Each cell's place among the distinct texts, and those texts, trimmed. An empty cell has the text ''."""
    codes, texts = _encode(column)
    return codes, pd.Series(texts, dtype=TEXT)


def _encode(column: Column) -> tuple[np.ndarray, Column]:
    encoded = (column if pa.types.is_dictionary(column.type) else column.dictionary_encode()).combine_chunks()
    distinct, codes = encoded.dictionary, encoded.indices.cast(pa.int32())
    texts = pa.concat_arrays([pc.utf8_trim_whitespace(distinct.cast(pa.string())).fill_null(_BLANK[0]), _BLANK])
    return (codes.fill_null(len(distinct)) if codes.null_count else codes).to_numpy(), texts


def read_texts(column: Column, rows: np.ndarray | None = None) -> pd.Series:
    chosen = column if rows is None else column.take(rows)
    return pd.Series(chosen.cast(pa.string()).fill_null(_BLANK[0]), dtype=TEXT)


def read_labels(column: Column) -> pd.Categorical:
    """Names and ids, as text and sorted. A blank is missing, and `101.0`, as pandas writes ids beside one, is `101`."""
    codes, texts = _encode(column)
    # A CSV export puts a quote before such text, so that a spreadsheet does not run it as a formula.
    texts = [
        _DRESSED.sub(r"\1\2", text) if text[-2:] == ".0" or text[:1] == "'" else text for text in texts.to_pylist()
    ]
    labels = sorted(set(texts) - _NO_LABEL)
    place = {label: at for at, label in enumerate(labels)}
    places = np.array([place.get(text, -1) for text in texts], np.int32)
    return pd.Categorical.from_codes(places[codes], dtype=make_label_type(*labels), validate=False)


@lru_cache(16)
def make_label_type(*labels: str) -> pd.CategoricalDtype:
    """Files that name the same stations share one type, which pandas then checks and hashes only once."""
    return pd.CategoricalDtype(pd.Index(labels, dtype="str"))


def repeat_label(label: str, size: int) -> pd.Categorical:
    return pd.Categorical.from_codes(np.zeros(size, np.int8), dtype=make_label_type(label), validate=False)


def list_labels(columns: Iterable[Any]) -> pd.Index:
    """The categories of these Categoricals together, sorted."""
    return pd.Index(sorted(set().union(*(own.tolist() for own in _list_categories(columns).values()))), dtype=TEXT)


def _list_categories(columns: Iterable[Any]) -> dict[int, pd.Index]:
    """By their identity, since a thousand files often share a few."""
    return {id(column.categories): column.categories for column in columns}


def find_labels(column: Any, labels: pd.Index) -> np.ndarray:
    """The place in `labels` of each value of a Categorical, or -1."""
    return np.append(labels.get_indexer(column.categories), -1).astype(np.int32)[column.codes]


def join_tables(tables: Sequence[pd.DataFrame], *labelled: str) -> pd.DataFrame:
    """Concatenate without losing the categories of the columns `labelled`."""
    for name in (name for name in labelled if name in tables[0]):
        own = [table[name].array for table in tables]
        kind = pd.CategoricalDtype(labels := list_labels(own))
        lacking = {key for key, each in _list_categories(own).items() if not each.equals(labels)}
        tables = [
            table.assign(**{name: pd.Categorical.from_codes(find_labels(each, labels), dtype=kind)})
            if id(each.categories) in lacking
            else table
            for table, each in zip(tables, own, strict=True)
        ]
    return pd.concat(tables, ignore_index=True) if len(tables) > 1 else tables[0].reset_index(drop=True)


def is_numeric(column: Column) -> bool:
    return any(test(column.type) for test in (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean))


def find_decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most cells prove, if any does.

    >>> find_decimal_mark(["1.234", "5,5"]), find_decimal_mark(["1.234", "7"])
    (',', None)
    """
    votes = sum(bool(re.fullmatch(_POINT, cell)) - bool(re.fullmatch(_COMMA, cell)) for cell in cells)
    return None if votes == 0 else "." if votes > 0 else ","


def read_numbers(column: Column, mark: str | None = ".", *, whole: bool = False, suffix: str = "") -> Numbers:
    """Numbers in any locale's spelling.

    Only `1.234` and `1,234` can be read in two ways. The column's other cells decide; failing that, a `whole` column
    has no decimals, and any other has the decimal `mark`, or with None, whichever of the two is there.
    """
    if is_numeric(column) or _holds_only_digits(column):
        values = column.cast(pa.float64(), safe=False).to_numpy()
        unread = np.isinf(values)
        return Numbers(np.where(unread, np.nan, values) if unread.any() else values, unread)
    codes, texts = _encode(column)
    if (values := _read_plain(texts)) is None:
        values = _read_spelt(pd.Series(texts, dtype="str"), mark, whole, suffix)
    values = np.where(np.isinf(values), np.nan, values)
    return Numbers(values[codes], (np.isnan(values) & (pc.binary_length(texts).to_numpy() > 0))[codes])


def _holds_only_digits(column: Column) -> bool:
    return pa.types.is_string(column.type) and bool(pc.all(pc.ascii_is_decimal(column), skip_nulls=False).as_py())


def _read_plain(texts: Column) -> np.ndarray | None:
    """Arrow reads numbers as programs write them many times faster. None, if a text may be anything else."""
    try:
        absent = pc.is_in(pc.ascii_lower(texts), _ABSENT)
        values = (
            pc.if_else(absent, pa.scalar(None, pa.string()), texts).cast(pa.float64()).to_numpy(zero_copy_only=False)
        )
    except pa.ArrowInvalid:
        return None
    points, lengths = pc.find_substring(texts, ".").to_numpy(), pc.binary_length(texts).to_numpy()
    decimals = (lengths - points - 1)[(points >= 0) & ~np.isnan(values)]
    return None if len(decimals) and (decimals == 3).all() else values


def _read_spelt(texts: pd.Series, mark: str | None, whole: bool, suffix: str) -> np.ndarray:
    bare = texts.str.removesuffix(suffix).str.strip() if suffix else texts
    bare = pd.Series(pc.utf8_normalize(pa.array(bare), "NFKC"), dtype="str")  # Full-width digits, no-break spaces.
    bare = bare.str.replace("[−–]", "-", regex=True).str.replace(r"^'", "", regex=True)
    bare = bare.str.replace(r"^\((.+)\)$", r"-\1", regex=True).str.replace(r"^([\d.,]+)-$", r"-\1", regex=True)
    for _ in range(2):  # Neighbouring groups share a digit, so one pass takes only every other gap.
        bare = bare.str.replace(rf"(\d){_GROUPING}(\d{{3}})\b", r"\1\2", regex=True)
    point, comma = bare.str.fullmatch(_POINT), bare.str.fullmatch(_COMMA)
    marked = bare.str.contains("[.,]")
    votes = int((point & ~comma).sum()) - int((comma & ~point).sum())
    if whole and not votes:
        padded = bare[point | comma].str.contains(r"[.,]000$").all()
        has_point = bare.str.contains(".", regex=False)
        by_point = has_point if padded else ~has_point
    elif votes or mark:
        by_point = pd.Series(votes > 0 if votes else mark == ".", bare.index)
    else:
        by_point = bare.str.contains(".", regex=False)
    by_point = point & (by_point | ~comma | ~marked)
    plain = bare.str.replace(",", "").where(by_point, bare.str.replace(".", "").str.replace(",", "."))
    return pa.array(plain.where(point | comma)).cast(pa.float64()).to_numpy(zero_copy_only=False)


def add_numbers(parts: Sequence[Numbers]) -> Numbers:
    """The sum of the columns' known cells. It is unknown where all are, or where one holds a word."""
    if len(parts) == 1:
        return parts[0]
    values, unread = np.array([part.values for part in parts]), np.any([part.unread for part in parts], axis=0)
    return Numbers(np.where(np.isnan(values).all(axis=0) | unread, np.nan, np.nansum(values, axis=0)), unread)


def is_absent(texts: pd.Series) -> np.ndarray:
    """Which texts are a way to write that there is no value."""
    return texts.str.strip().str.lower().isin(ABSENT).to_numpy()
