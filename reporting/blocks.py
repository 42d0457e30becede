"""The parts of a page. They hold plain text and numbers, never markup, so the templates can escape everything."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

Size = Literal["small", "half", "wide"]  # A quarter, a half or all of a desktop row.
Tone = Literal["plain", "good", "warning"]
Json = dict[str, Any]  # For the page's script.


@dataclass(frozen=True)
class Chart:
    """Plotly draws the figure. The labels stand outside it, where they wrap and are never read as markup."""

    kind: ClassVar = "chart"
    title: str
    note: str
    size: Size
    x_label: str
    y_label: str
    figure: Json


@dataclass(frozen=True)
class Cell:
    text: str
    aside: str = ""  # Smaller, beside or below.
    station: str | None = None  # The text is a link to this station's hours.
    bar: float | None = None  # The length of a bar behind the text, from 0 to 1.
    prints_aside: bool = True


@dataclass(frozen=True)
class TableBlock:
    kind: ClassVar = "table"
    title: str
    note: str
    size: Size
    header: tuple[str, ...]
    numeric: tuple[bool, ...]
    rows: tuple[tuple[Cell, ...], ...]
    role: Literal["", "ranking", "finder", "bring", "take", "targets"] = ""
    printed: int | None = None  # The most rows that go on paper.


@dataclass(frozen=True)
class HoursBlock:
    """The steps of the system or of the chosen station, which the page's script shows as charts and numbers."""

    kind: ClassVar = "hours"
    size: ClassVar = "wide"
    title: str
    note: str
    data: Json


Block = Chart | TableBlock | HoursBlock
Columns = Mapping[str, Iterable[str | Cell]]  # By header.


@dataclass(frozen=True)
class Fact:
    """A headline figure, shown in a card at the top of the page."""

    label: str
    value: str
    note: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Expiry:
    """A warning that shows once the reader's clock has passed `time`, since a file can be opened at any time."""

    time: str  # ISO 8601
    text: str


@dataclass(frozen=True)
class Section:
    title: str
    lead: str
    blocks: tuple[Block, ...]
    expiry: Expiry | None = None
    is_sheet: bool = False  # If a page has such a section, printing leaves out the others.


@dataclass(frozen=True)
class Page:
    """A whole page. The fields from `system` to `opening` fill the first screen, and the sections follow."""

    system: str
    title: str
    details: tuple[str, ...]
    facts: tuple[Fact, ...]
    attention: tuple[str, ...]
    opening: tuple[Block, ...]
    sections: tuple[Section, ...]
    notes: tuple[str, ...] = ()  # Beneath `attention`: what is worth knowing, and needs no action.
    expiry: Expiry | None = None


def make_table(
    title: str, texts: Columns, numbers: Columns | None = None, note: str = "", size: Size = "half", **options: Any
) -> TableBlock:
    """Build a table from columns: `texts` aligned left, then `numbers` aligned right."""
    header, columns = zip(*texts.items(), *(numbers or {}).items(), strict=True)
    numeric = tuple(place >= len(texts) for place in range(len(header)))
    cells = ([cell if isinstance(cell, Cell) else Cell(cell) for cell in column] for column in columns)
    return TableBlock(title, note, size, header, numeric, tuple(zip(*cells, strict=True)), **options)
