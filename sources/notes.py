"""Describe how files were read, for the log."""

from collections.abc import Iterable, Sequence

import pandas as pd

from ..schemas.records import StationMap
from .parsing.rows import Rows

SHOWN_NAMES, SHOWN_ROWS = 12, 3


def shorten(names: Sequence[str], most: int = SHOWN_NAMES) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def group_notes(by_file: Iterable[tuple[str, Sequence[str]]]) -> list[str]:
    """Each file's notes as lines. Twelve months that read alike get one line."""
    files: dict[str, list[str]] = {}
    for name, note in ((name, note) for name, notes in by_file for note in notes):
        files.setdefault(note, []).append(name)
    return [f"{shorten(names, 1)}: {note}" for note, names in files.items()]


def describe_sheet(rows: Rows, shape: str, counters: Sequence[str] = ()) -> tuple[str, ...]:
    sheet, roles, layout = rows.sheet, rows.roles, rows.roles.layout.name
    order = {True: "day first", False: "month first", None: ""}[rows.clock.day_first]
    encoding = sheet.encoding if sheet.encoding != "utf-8" else None
    traits = filter(None, [layout and f"the layout of {layout}", shape, encoding, order])
    columns = {role: roles.list_headers(role) for role in roles.columns}
    columns |= {"count": list(counters)} if len(counters) == 1 and "count" not in roles else {}
    pairs = (role if [role] == names else f"{role} = `{shorten(names, 3)}`" for role, names in columns.items())
    used, noted = {*roles.list_headers(), *counters}, str(rows.notes + rows.cautions)
    ignored = [name for name in sheet.header if name not in used and f"`{name}`" not in noted]
    return (f"{', '.join(traits)}; {', '.join(pairs)}", *rows.notes, *[f"ignored {shorten(ignored)}"] * bool(ignored))


def describe_map(mapping: StationMap) -> list[str]:
    changes = [f"{old} is now {new}" for old, new in mapping.renamed.items()]
    changes += [f"{old} was used again far away" for old, *_ in mapping.reused]
    return [f"stations: {shorten(changes, 6)}"] if changes else []


def describe_quarantine(quarantine: pd.DataFrame) -> list[str]:
    groups = [(len(rows), rows.iloc[0]) for _, rows in quarantine.groupby("reason", sort=False)][:SHOWN_NAMES]
    return [
        f"set aside {n:,} row{'s' * (n > 1)} ({row.reason}), first {row.file}, line {row.line}" for n, row in groups
    ]


def describe_rows(read: int, merged: int, quarantined: int) -> str:
    return f"{read:,} rows read: {read - merged - quarantined:,} used, {merged:,} merged, {quarantined:,} quarantined"


def show_rows(table: pd.DataFrame, title: str) -> str:
    lines = table.head(SHOWN_ROWS).to_string(index=False, max_colwidth=40, na_rep="").splitlines()
    return "\n  ".join([f"{title}, starting with:", *lines])
