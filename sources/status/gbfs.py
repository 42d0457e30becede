"""The documents of GBFS 1.0 to 3.0, the open format of bike-share feeds."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any
from zoneinfo import available_timezones

import numpy as np
import pandas as pd

from ...schemas.errors import InputError
from ...schemas.status import RECENT
from ..files.limits import STATIONS

MOST_BYTES = 50 * 10**6  # Of one document. New York's largest has 1.2 million.
MOST_BIKES = 30_000  # At one station. More is a placeholder.
SILENT_SECONDS = 86_400  # Many stations report only on change, but one that is silent for a day is off line.
PLAUSIBLE_SECONDS = (946_684_800, 7_258_118_400)  # The years 2000 to 2200. Feeds write 0 or 86,400 for "never".
BIKES = ("num_bikes_available", "num_vehicles_available")  # The second since 3.0.
OTHER_IDS = ("short_name", "legacy_id", "external_id")
FALSE = (False, "0", "false", "False")


@dataclass(frozen=True)
class Document:
    name: str
    data: dict[str, Any]
    updated: float  # POSIX seconds, or NaN.
    ttl: float  # The seconds until it changes, or NaN.

    @cached_property
    def stations(self) -> list[dict[str, Any]]:
        rows = self.data.get("stations")
        rows = [row for row in rows if isinstance(row, dict)] if isinstance(rows, list) else []
        if len(rows) > STATIONS:
            raise InputError(f"{self.name}: {len(rows):,} stations, and the limit is {STATIONS:,}.")
        return [row for row in rows if _read_text(row.get("station_id"))]

    @property
    def is_status(self) -> bool:
        return any(key in row for row in self.stations for key in BIKES)


def parse_document(name: str, content: bytes) -> Document:
    if len(content) > MOST_BYTES:
        raise InputError(f"{name}: larger than {MOST_BYTES // 10**6} MB, which is the limit of a GBFS document.")
    try:
        body = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name}: not valid JSON ({error!s:.80}).") from None
    if not isinstance(body, dict) or not isinstance(body.get("data"), dict):
        raise InputError(f"{name}: not a GBFS document, since it has no object `data`.")
    return Document(name, body["data"], _read_seconds(body.get("last_updated")), _read_number(body.get("ttl")))


def read_snapshot(document: Document, latest: float = np.inf) -> pd.DataFrame:
    """A station_status as Status in UTC, at one time, which is no later than `latest`.

    A station that claims to be open but has long been silent is left out. A closed one is silent by nature.
    """
    if not document.is_status:
        raise InputError(f"{document.name}: not a GBFS station_status, since no station has `{BIKES[0]}`.")
    rows = document.stations
    reported = np.array([_read_seconds(row.get("last_reported")) for row in rows])
    newest = np.fmax.reduce(reported[~(reported > document.updated + SILENT_SECONDS)], initial=np.nan)
    # A feed may go on stamping its documents after it has lost touch with the stations.
    time = document.updated if document.updated <= np.fmin(newest + RECENT.total_seconds(), np.inf) else newest
    if np.isnan(time):
        raise InputError(f"{document.name}: neither `last_updated` nor `last_reported` holds a time.")
    installed, renting, returning = (
        np.array([row.get(key) not in FALSE for row in rows]) for key in ("is_installed", "is_renting", "is_returning")
    )
    dated = np.array([row.get("last_reported") is not None for row in rows]) & ~np.isnan(newest)
    silent = dated & ~(reported >= time - SILENT_SECONDS) & installed & (renting | returning)
    bikes = np.array([_read_number(row.get(BIKES[0], row.get(BIKES[1]))) for row in rows])
    return make_status(
        pd.DatetimeIndex([datetime.fromtimestamp(int(min(time, latest)), UTC)]).repeat(len(rows)),
        pd.Categorical([_read_text(row["station_id"]) for row in rows]),
        np.where(silent, np.nan, bikes),
        np.array([_read_number(row.get("num_docks_available")) for row in rows]),
        installed & renting,
        installed & returning,
    )


def make_status(
    times: pd.DatetimeIndex,
    stations: pd.Categorical,
    bikes: np.ndarray,
    docks: np.ndarray,
    is_renting: np.ndarray,
    is_returning: np.ndarray,
) -> pd.DataFrame:
    """The columns of Status. A negative or huge number stands for an unknown one, and a row needs its bikes."""
    known = (bikes >= 0) & (bikes <= MOST_BIKES)
    columns = {
        "datetime": times.as_unit("us"),
        "station": stations,
        "bikes": np.where(known, bikes, 0).round().astype(np.int16),
        "docks": np.where((docks >= 0) & (docks <= MOST_BIKES), docks, np.nan).astype(np.float32),
        "is_renting": is_renting,
        "is_returning": is_returning,
    }
    return pd.DataFrame({name: values[known] for name, values in columns.items()}, copy=False)


def read_information(document: Document) -> pd.DataFrame:
    """A station_information, with the column names of a table of stations."""
    if not (rows := document.stations) or document.is_status:
        mend = " Give a station_status with --status." * document.is_status
        raise InputError(f"{document.name}: not a GBFS station_information, or one without stations.{mend}")
    texts = {"station": "station_id", "name": "name"} | {key: key for key in OTHER_IDS}
    numbers = {"latitude": "lat", "longitude": "lon", "capacity": "capacity"}
    columns = {name: pd.array([_read_text(row.get(key)) for row in rows], "str") for name, key in texts.items()}
    columns |= {name: [_read_number(row.get(key)) for row in rows] for name, key in numbers.items()}
    return pd.DataFrame(columns).assign(virtual=[row.get("is_virtual_station") not in (None, *FALSE) for row in rows])


def read_zone(document: Document) -> str | None:
    """That of a system_information."""
    return zone if (zone := _read_text(document.data.get("timezone"))) in available_timezones() else None


def list_feeds(document: Document) -> dict[str, str]:
    """The addresses in a gbfs.json by name. Before 3.0 each language has its own, and the first is taken."""
    lists = (part.get("feeds") for part in (document.data, *document.data.values()) if isinstance(part, dict))
    feeds = next((feeds for feeds in lists if isinstance(feeds, list)), [])
    return {str(feed.get("name")): str(feed.get("url")) for feed in feeds if isinstance(feed, dict)}


def _read_text(value: object) -> str | None:
    """Some feeds write ids as numbers, and 3.0 has a list of translations.

    >>> _read_text(262), _read_text([{"text": "Torget ", "language": "nb"}]), _read_text("")
    ('262', 'Torget', None)
    """
    if isinstance(value, list) and value and isinstance(value[0], dict):
        value = value[0].get("text")
    return str(value).strip().encode(errors="replace").decode() or None if isinstance(value, str | int) else None


def _read_number(value: Any) -> float:
    try:
        return float(value)
    except TypeError, ValueError, OverflowError:
        return np.nan


def _read_seconds(value: object) -> float:
    """POSIX seconds before 3.0, which some feeds give in thousandths, and RFC 3339 in it.

    >>> _read_seconds("2023-07-17T13:34:13+02:00"), _read_seconds(1689593653000), _read_seconds(86400)
    (1689593653.0, 1689593653.0, nan)
    """
    seconds = _read_number(value)
    if isinstance(value, str) and np.isnan(seconds):
        try:
            time = datetime.fromisoformat(value.upper())
        except ValueError:
            return np.nan
        seconds = time.timestamp() if time.tzinfo else np.nan
    seconds = seconds / 1000 if seconds > PLAUSIBLE_SECONDS[1] else seconds
    return seconds if PLAUSIBLE_SECONDS[0] <= seconds <= PLAUSIBLE_SECONDS[1] else np.nan
