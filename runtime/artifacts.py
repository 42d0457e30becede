"""Prefect artifacts, so that the UI says what happened. Users' text stays text in them."""

import re
from collections.abc import Mapping, Sequence

import pandas as pd
from prefect.artifacts import create_markdown_artifact

from .run import current_run

# The UI makes a link of any address, however it is escaped, unless it is set as code.
MARKUP = re.compile(r"(?P<address>(?:(?:https?://|www\.|@\b)[\w./-]*)+)|[\\`*_\[\]<>&|~#!]", re.IGNORECASE)
Columns = Mapping[str, tuple[str, str]]  # By a column's name, its heading and the format of its cells.


def show_text(key: str, title: str, lines: Sequence[str]) -> None:
    _show(key, title, "\n".join(f"- {escape(line)}" for line in lines))


def show_table(key: str, title: str, table: pd.DataFrame, columns: Columns, note: str = "") -> None:
    _show(key, title, f"{write_table(table, columns)}\n\n{escape(note)}".strip())


def write_table(table: pd.DataFrame, columns: Columns) -> str:
    """Those of the columns that the table has, as Markdown. A table without rows gives nothing."""
    shown = {name: column for name, column in columns.items() if name in table}
    cells = [
        [heading, "---", *("" if pd.isna(cell) else escape(format(cell, form)) for cell in table[name])]
        for name, (heading, form) in shown.items()
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*cells, strict=True)) if len(table) else ""


def escape(text: str) -> str:
    """Text that Markdown shows as it is.

    >>> escape("<b> www.example.org")
    '&#60;b&#62; `www.example.org`'
    """
    return MARKUP.sub(
        lambda found: f"`{found[0]}`" if found["address"] else f"&#{ord(found[0])};", " ".join(text.split())
    )


def _show(key: str, title: str, markdown: str) -> None:
    workspace = current_run().workspace
    # The UI shows the artifacts of one key as versions of each other, and the user's server may have other workspaces.
    key = key if workspace.is_locked("server") else f"{key}-{workspace.label}"
    create_markdown_artifact(f"### {title}\n\n{markdown}", key=key, description=title)  # pyright: ignore
