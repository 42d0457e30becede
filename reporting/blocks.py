"""The parts of a page. They hold plain text and numbers, never markup, so the templates can escape everything."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import ClassVar, Literal

Size = Literal["small", "half", "wide"]  # A quarter, a half or all of a desktop row.
Height = Literal["usual", "tall", "rows", "square"]
Tone = Literal["plain", "good", "warning"]


@dataclass(frozen=True)
class SvgPath:
    """The `d` and `style` of an SVG path."""

    outline: str
    style: str


@dataclass(frozen=True)
class Tick:
    percent: float  # From the left, or from the bottom.
    label: str
    minor: bool  # Shown only where the chart is wide enough.


@dataclass(frozen=True)
class Scale:
    label: str
    ticks: tuple[Tick, ...]


@dataclass(frozen=True)
class LegendEntry:
    label: str
    mark: Literal["line", "dot", "area"]
    colour: str


@dataclass(frozen=True)
class Chart:
    kind: ClassVar = "chart"
    title: str
    note: str
    size: Size
    height: Height
    shapes: tuple[SvgPath, ...]
    x: Scale
    y: Scale
    legend: tuple[LegendEntry, ...]


@dataclass(frozen=True)
class Cell:
    text: str
    aside: str = ""  # Smaller, on a line below.


@dataclass(frozen=True)
class TableBlock:
    kind: ClassVar = "table"
    title: str
    note: str
    size: Size
    header: tuple[str, ...]
    numeric: tuple[bool, ...]
    rows: tuple[tuple[Cell, ...], ...]


Block = Chart | TableBlock
Columns = Mapping[str, Iterable[str | Cell]]  # By header.


@dataclass(frozen=True)
class Fact:
    """A headline figure, shown in a card at the top of the page."""

    label: str
    value: str
    note: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Section:
    title: str
    lead: str
    blocks: tuple[Block, ...]


@dataclass(frozen=True)
class Page:
    """A whole report. The fields from `title` to `opening` fill the first screen, and the sections follow."""

    title: str
    subtitle: str
    facts: tuple[Fact, ...]
    attention: tuple[str, ...]
    opening: tuple[Block, ...]
    sections: tuple[Section, ...]
    notes: tuple[str, ...] = ()  # Beneath `attention`: what is worth knowing, and needs no action.


def make_table(
    title: str, texts: Columns, numbers: Columns | None = None, note: str = "", size: Size = "half"
) -> TableBlock:
    """Build a table from columns: `texts` aligned left, then `numbers` aligned right."""
    header, columns = zip(*texts.items(), *(numbers or {}).items(), strict=True)
    numeric = tuple(place >= len(texts) for place in range(len(header)))
    cells = ([cell if isinstance(cell, Cell) else Cell(cell) for cell in column] for column in columns)
    return TableBlock(title, note, size, header, numeric, tuple(zip(*cells, strict=True)))
