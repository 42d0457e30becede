"""Prefect artifacts, so that the UI says what happened. Users' text stays text in them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from prefect.artifacts import create_markdown_artifact

from .run import current_run

MARKUP = re.compile(r"[\\`*_\[\]<>&|~#!@:]")


def show_text(key: str, title: str, lines: Sequence[str]) -> None:
    _show(key, title, "\n".join(f"- {escape(line)}" for line in lines))


def show_table(key: str, title: str, rows: Sequence[Mapping[Any, object]]) -> None:
    if not rows:
        return
    cells = [list(rows[0]), *([_format(value) for value in row.values()] for row in rows)]
    lines = [f"| {' | '.join(map(escape, row))} |" for row in cells]
    _show(key, title, "\n".join([lines[0], "|" + " --- |" * len(rows[0]), *lines[1:]]))


def escape(text: str) -> str:
    """Text that Markdown shows as it is.

    >>> escape("<b>")
    '&#60;b&#62;'
    """
    return MARKUP.sub(lambda match: f"&#{ord(match[0])};", " ".join(text.split()))


def _format(value: object) -> str:
    return f"{value:,.3f}" if isinstance(value, float) else str(value)


def _show(key: str, title: str, markdown: str) -> None:
    workspace = current_run().workspace
    # The UI shows the artifacts of one key as versions of each other, and the user's server may have other workspaces.
    key = key if workspace.is_locked("server") else f"{key}-{workspace.label}"
    create_markdown_artifact(f"### {title}\n\n{markdown}", key=key, description=title)  # pyright: ignore
