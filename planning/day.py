"""One origin's plan and coming stock, from the day's expected flows and the stations' reports."""

from datetime import datetime

import numpy as np
import pandas as pd

from ..schemas.columns import OUT_OF_SERVICE, ForecastFlag
from ..schemas.times import HOUR, align
from .calibration import correct_losses, temper_net_flow
from .moves import choose_moves, choose_targets, find_ranges
from .queue import expect_losses
from .stock import follow_stock

LIKELY = 0.5  # The chance of empty or full from which the plan names the hour.
FRESH_HOURS = 0.5  # An older report is brought forward by the flows that are expected since.
MAX_CAPACITY = 5000  # Bikes. The largest depots hold fewer.
NIGHT_SHARE = 0.25  # Of the mean hour's departures. A system that is shut in so quiet an hour keeps opening hours.
UNMOVED = (ForecastFlag.CLOSED, ForecastFlag.DEAD_FEED, OUT_OF_SERVICE)  # The forecast does not tell what these need.
STOCK_COLUMNS = ["bikes", "p_empty", "p_full"]


class Day:
    """Flows are arrays of hours by stations, from two hours before the origin. Times are in hours from the origin."""

    def __init__(
        self, rows: pd.DataFrame, capacity: pd.Series, reports: pd.DataFrame | None, as_of: datetime | None
    ) -> None:
        rows, origin = rows.astype({"station": str}), rows["origin"].iloc[0]
        flows = rows.pivot(index="datetime", columns="station", values=["count", "arrivals"])
        self.times, self.stations = pd.DatetimeIndex(flows.index), flows["count"].columns
        self.hours = ((self.times - origin) / HOUR).to_numpy(float)[:, None]
        self.departures, self.arrivals = (flows[name].to_numpy(float) for name in ("count", "arrivals"))
        self.flags = _flag_stations(rows[rows["datetime"] >= origin]).reindex(self.stations)
        self.capacity, self.reports = capacity[self.stations].astype(int), None
        self.cautions: list[str] = []
        self.room, self.start = self.capacity.to_numpy(), np.zeros(len(self.stations))
        if reports is not None and reports["station"].isin(self.stations).any():
            self.reports = reports.astype({"station": str}).set_index("station").reindex(self.stations)
            bikes = self.reports["bikes"].clip(upper=MAX_CAPACITY)
            self.capacity = self.capacity.clip(lower=bikes.fillna(0).astype(int))
            # A capacity counts broken docks, and those that hold a broken bike. A shut station reports none as free.
            usable = (bikes + self.reports["docks"]).where(self.reports["is_returning"].eq(True))
            self.room = np.fmin(self.capacity.to_numpy(), usable.to_numpy(float)).astype(int)
            self.reported = ((self.reports["datetime"] - origin) / HOUR).to_numpy(float)
            # No move can save the rides that are over by the time of the report or of the forecast.
            self.start = np.fmax(self.reported, max((align(as_of, origin.tz) - origin) / HOUR if as_of else 0, 0))

    def plan(self, chance_share: float) -> tuple[pd.DataFrame, pd.DataFrame | None]:
        """The rows of the Plan, and those of the stock."""
        ahead = self._share_hours(self.start, np.inf)
        departures, arrivals = self.departures * ahead, self.arrivals * ahead
        losses = expect_losses(departures, arrivals, self.room)
        losses = correct_losses(losses, arrivals - departures, self.room, chance_share)
        target = choose_targets(losses, self.room)
        lost = _pick(losses, target)
        low, high = find_ranges(losses, lost)
        columns = {"capacity": self.capacity.to_numpy(), "target": target, "low": low, "high": high, "lost": lost}
        plan = pd.DataFrame({"station": self.stations.astype(str), **columns})
        if self.reports is None:
            return plan.assign(flag=self.flags.array).sort_values("lost", ascending=False, kind="stable"), None
        known = np.flatnonzero(self.reports["bikes"].notna())
        reports, flags = self._open_for_the_day(self.reports.iloc[known]), self.flags.copy()
        stopped = ~(reports["is_renting"] & reports["is_returning"]) & (flags.iloc[known] != ForecastFlag.CLOSED)
        flags.iloc[known[stopped]] = OUT_OF_SERVICE
        moves, stock = self._start_from(reports.assign(flag=flags), known, losses[known], lost[known])
        plan = plan.join(moves.set_axis(known)).assign(flag=flags.array)
        order = plan.assign(moved=plan["move"].fillna(0) != 0).sort_values(["moved", "saved"], ascending=False).index
        return plan.loc[order], stock

    def _open_for_the_day(self, reports: pd.DataFrame) -> pd.DataFrame:
        """Where most stations are shut at an hour without rides, they are shut for the night, and will open."""
        service = reports[["is_renting", "is_returning"]].astype(bool)
        usual = service.mean() >= 0.5
        hour = np.abs(self.hours[:, 0] - np.floor(np.nanmedian(self.reported))).argmin()
        is_night = self.departures[hour].sum() < NIGHT_SHARE * self.departures.sum(axis=1).mean()
        if usual.all() or not is_night:
            return reports
        self.cautions.append("most stations are shut at an hour with next to no rides, so they are planned as open")
        opens = (service >= usual).all(axis=1)  # One that offers even less than the others is out of service.
        return reports.assign(**{str(name): on | opens for name, on in service.items()})

    def _start_from(
        self, reports: pd.DataFrame, known: np.ndarray, losses: np.ndarray, least: np.ndarray
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The plan's columns that need a status, and the stock, for the stations that have one."""
        room, reported, start = self.room[known], self.reported[known], self.start[known]
        bikes = np.minimum(reports["bikes"].to_numpy(int), room)
        renting, returning = (reports[name].to_numpy(bool) for name in ("is_renting", "is_returning"))
        departures, arrivals = temper_net_flow(self.departures[:, known], self.arrivals[:, known])

        def follow(shares: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            hours = slice(len(shares))
            return follow_stock(departures[hours] * shares * renting, arrivals[hours] * shares * returning, room, bikes)

        coming = self.hours[:, 0] >= 0
        median, empty, full = (each[coming] for each in follow(self._share_hours(reported, np.inf)))
        if (old := start - reported > FRESH_HOURS).any():
            so_far = self._share_hours(reported, start)[self.hours[:, 0] <= start.max()]
            bikes = np.where(old, follow(so_far)[0][-1], bikes).astype(int)
            self.cautions.append(
                f"the bikes at {old.sum():,} of {len(old):,} stations are estimates, from older reports"
            )

        movable, move = ~reports["flag"].isin(UNMOVED).to_numpy(), np.zeros(len(known), int)
        move[movable] = choose_moves(losses[movable], bikes[movable])
        as_is, times = np.maximum(_pick(losses, bikes), least), self.times[coming]
        moves = {
            "bikes": pd.array(bikes, "Int64"),
            "lost_as_is": as_is,
            "empty_at": _find_first(times, empty, bikes == 0),
            "full_at": _find_first(times, full, bikes == room),
            "move": pd.array(move, "Int64"),
            "saved": np.where(move != 0, as_is - _pick(losses, bikes + move), 0),
        }
        keys = pd.MultiIndex.from_product([times, self.stations[known]], names=["datetime", "station"])
        stock = pd.DataFrame(np.stack([median, empty, full], axis=-1).reshape(-1, 3).round(6), keys, STOCK_COLUMNS)
        return pd.DataFrame(moves), stock.reset_index()

    def _share_hours(self, start: np.ndarray, end: np.ndarray | float) -> np.ndarray:
        """The share of each hour that lies between two times."""
        return np.maximum(np.minimum(self.hours + 1, end) - np.maximum(self.hours, start), 0)


def _flag_stations(rows: pd.DataFrame) -> pd.Series:
    """Why a station's own day is less sure than the others': it is closed throughout, has had no rides, or is new."""
    flags = (ForecastFlag.CLOSED.value, ForecastFlag.DEAD_FEED.value, ForecastFlag.NEW_STATION.value)
    closed, dead, new = (rows["flag"].str.contains(flag).groupby(rows["station"]) for flag in flags)
    closed, dead, new = closed.all(), dead.any(), new.any()
    is_general = (dead | closed).all()  # A feed that has died for all stations leaves their forecasts whole.
    return pd.Series(np.select([closed, dead & (not is_general), new], flags, ""), closed.index, dtype=str)


def _find_first(times: pd.DatetimeIndex, chances: np.ndarray, already: np.ndarray) -> pd.DatetimeIndex:
    """The start of the hour in which it first becomes likely, or NaT."""
    likely = chances >= LIKELY
    likely[0] |= already
    return pd.DatetimeIndex(times[likely.argmax(axis=0)].where(likely.any(axis=0)))


def _pick(losses: np.ndarray, stocks: np.ndarray) -> np.ndarray:
    return np.maximum(losses[np.arange(len(stocks)), stocks], 0)
