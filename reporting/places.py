"""The stations as both pages show them: their names, the list to search, and the map."""

import html
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .blocks import Cell, Chart, Columns, Size, TableBlock, make_table
from .charts import list_values, make_chart
from .wording import say_count, say_number

KM_A_DEGREE = 111
DOT_PIXELS = (8, 22)  # For the least and the greatest weight.
CROWDED = 150  # With more stations than this on the map, the marks shrink so as not to merge.


@dataclass(frozen=True)
class Mark:
    """How a kind of station looks. Kinds differ in shape too, so that no reader depends on the colour."""

    colour: str
    symbol: str = "circle"


def name_stations(ids: Iterable[str], stations: pd.DataFrame) -> pd.Series:
    """Names by id. A station with no name goes by its id."""
    names = stations.set_index("station")["name"].reindex(pd.Index(ids, dtype=str))
    return names.where(names.notna() & (names != ""), names.index.to_numpy())


def sum_rides(rows: pd.DataFrame, column: str = "count") -> pd.Series:
    """Each station's total, by id, in descending order."""
    rides = rows.groupby("station")[column].sum()
    return rides.set_axis(rides.index.astype(str)).sort_values(ascending=False, kind="stable")


def link_stations(names: pd.Series) -> list[Cell]:
    return [Cell(name, str(station) if name != station else "", str(station)) for station, name in names.items()]


def make_finder(names: pd.Series, texts: Columns, numbers: Columns, note: str, size: Size) -> TableBlock:
    texts = {"Station": link_stations(names), **texts}
    return make_table("Find a station", texts, numbers, note, size, role="finder")


def chart_map(
    title: str, note: str, stations: pd.DataFrame, shown: pd.DataFrame, marks: Mapping[str, Mark]
) -> Iterator[Chart]:
    """A map, if any station has a place. By id, `shown` has a `name`, a `kind` of `marks`, a `weight` and a `text`."""
    places = stations.set_index("station")[["longitude", "latitude"]].dropna()
    places = shown.join(places[places.any(axis=1)], how="inner")  # Exports give an unknown place as 0, 0.
    if places.empty:
        return
    north = KM_A_DEGREE * (places["latitude"] - places["latitude"].median())
    east = (
        KM_A_DEGREE
        * (places["longitude"] - places["longitude"].median())
        * np.cos(np.radians(places["latitude"].median()))
    )
    share = (places["weight"] / (places["weight"].max() or 1)) ** 0.5
    pixels = np.interp(share, (0, 1), DOT_PIXELS) * min(1, CROWDED / len(places)) ** 0.3
    labels = ["<br>".join(map(_escape, lines)) for lines in places[["name", "text"]].to_numpy()]
    places = places.assign(x=east.round(3), y=north.round(3), size=pixels.round(1), label=labels)
    traces = [
        {
            "name": kind,
            "mode": "markers",
            "x": list_values(part["x"]),
            "y": list_values(part["y"]),
            "customdata": part.index.tolist(),
            "hovertext": part["label"].tolist(),
            "hoverinfo": "text",
            "marker": {"color": mark.colour, "symbol": mark.symbol, "size": part["size"].tolist(), "opacity": 0.9},
        }
        for kind, mark in marks.items()
        if len(part := places[places["kind"] == kind])
    ]
    if unplaced := len(shown) - len(places):
        note += f" It lacks {say_count(unplaced, 'station')} without coordinates."
    axis = {
        "fixedrange": False,
        "showgrid": True,
        "showline": False,
        "ticks": "",
        "ticksuffix": " km",
        "zeroline": False,
    }
    across = say_number(round(max(np.ptp(east), np.ptp(north)), 1))
    x, y = f"West to east. The stations spread over {across} km", "South to north"
    yield make_chart(
        title,
        traces,
        x,
        y,
        note,
        meta="map",
        margin={"r": 30},
        legend={"itemsizing": "constant"},
        xaxis=axis,
        yaxis=axis | {"scaleanchor": "x"},
    )


def _escape(text: str) -> str:
    """Plotly reads tags and `%{…}` in its labels, and decodes entities."""
    return html.escape(text, quote=False).replace("%", "&#37;")
