"""Describe how files were read, for the log."""

from collections.abc import Iterable, Sequence

import pandas as pd

from .parsing.rows import Rows

SHOWN_NAMES = 12
SHOWN_ROWS = 3


def shorten(names: Sequence[str], most: int = SHOWN_NAMES) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def group_notes(notes: Iterable[tuple[str, str]]) -> list[str]:
    """Pairs of a file and a note as lines. Twelve months that read alike get one line."""
    files: dict[str, list[str]] = {}
    for name, note in notes:
        files.setdefault(note, []).append(name)
    return [f"{shorten(names, 1)}: {note}" for note, names in files.items()]


def describe_sheet(rows: Rows, shape: str, counters: Sequence[str] = ()) -> list[str]:
    sheet, roles = rows.sheet, rows.roles
    traits = [
        roles.layout.name and f"the layout of {roles.layout.name}",
        shape,
        sheet.encoding != "utf-8" and sheet.encoding,
    ]
    traits += [] if rows.clock.day_first is None else ["day first" if rows.clock.day_first else "month first"]
    columns = {role: roles.list_headers(role) for role in roles.columns} | (
        {"count": list(counters)} if len(counters) == 1 and "count" not in roles else {}
    )
    pairs = (role if [role] == names else f"{role} = `{shorten(names, 3)}`" for role, names in columns.items())
    used, noted = {*roles.list_headers(), *counters}, str(rows.notes + rows.cautions)
    ignored = [name for name in sheet.header if name not in used and f"`{name}`" not in noted]
    return [
        f"{', '.join(filter(None, traits))}; {', '.join(pairs)}",
        *rows.notes,
        *[f"ignored {shorten(ignored)}"] * bool(ignored),
    ]


def describe_quarantine(quarantine: pd.DataFrame) -> list[str]:
    firsts = quarantine.groupby("reason", sort=False).agg(
        rows=("line", "size"), file=("file", "first"), line=("line", "first")
    )
    return [
        f"set aside {rows:,} row{'s' * (rows > 1)} ({reason}), first {file}, line {line}"
        for reason, rows, file, line in firsts.itertuples()
    ][:SHOWN_NAMES]


def describe_rows(read: int, merged: int, quarantined: int) -> str:
    return f"{read:,} rows read: {read - merged - quarantined:,} used, {merged:,} merged, {quarantined:,} quarantined"


def show_rows(table: pd.DataFrame, title: str) -> str:
    lines = table.head(SHOWN_ROWS).to_string(index=False, max_colwidth=40, na_rep="").splitlines()
    return "\n  ".join([f"{title}, starting with:", *lines])
