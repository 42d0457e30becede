"""Live scores of published forecasts, the scale that their intervals need, and the alarm on large errors."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from ...schemas.columns import CountFlag, ForecastFlag
from ...schemas.records import LiveHealth
from ...schemas.settings import Period
from ...schemas.times import HOUR, LIVE_WINDOW, convert_times, wall_clock
from ..cleaning.periods import match_rows
from ..evaluation.folds import cut_before
from ..evaluation.metrics import QUANTILES, allow_for_availability, score_table
from ..evaluation.validation import BASELINE
from ..models.auto.exposure import fill_usual_rows
from .history_match import fits_step

MAX_POOLED_ROWS = 3_000_000  # Daily forecasts of a large city overlap, so every few of them tell as much.
STEP_ROWS = 200_000  # The end of a long panel shows its step as well as the whole does.

MIN_SCALE_DAYS = 28  # Errors come in spells of weather, and fewer days hold too few spells.
INTERVAL_SCALES = np.arange(80, 301, 5) / 100  # Calm weeks say little of the next storm, so intervals hardly narrow.
MAX_SCALE_ROWS = 200_000  # A sample of this size fixes a coverage to a tenth of a percent.

ALARM_WINDOW_DAYS = 7  # Of the latest scored days.
MIN_ALARM_DAYS = 5  # Of those. A storm or a long weekend is over sooner.
ALARM_RATIO = 2  # Of the expected relative error.
TYPICAL_WEATHER_ALARM_RATIO = 3  # Validation knew the weather, and these rows did not.
MIN_EXPECTED_ERROR = 0.15  # Relative. Validation on a few calm weeks promises more than any model keeps.
# Counting noise is most of a small station's error, and would hide a doubling. Where more than this relative error is
# expected, a day's total is held to it, on the log scale.
MAX_LEVEL_ERROR = 0.25
FEW_RIDES = 20  # Added to both totals, so that a tiny system's chance does not pass for a new level.
YEAR_END = ("12-22", "01-02")  # Both included. Demand depends on the weekdays that the feasts fall on.


def score_published(
    forecasts: Iterable[tuple[str, pd.DataFrame, pd.Timestamp, float]], counts: pd.DataFrame
) -> tuple[dict[str, pd.DataFrame], pd.DataFrame | None]:
    """Scores by name, and the recent rows as one Backtest, for each name, Forecast, origin and interval scale.

    Give the newest forecast first.
    """
    scores, recent, stride, counts = {}, [], 1, fill_usual_rows(counts)
    for name, forecast, origin, interval_scale in forecasts:
        rows = match_actuals(forecast, origin, counts)
        rows = rows[rows["datetime"] >= rows["origin"]]  # Rows in gaps of the past are no forecast.
        if rows.empty:
            continue
        if rows["datetime"].iloc[-1] > counts["datetime"].iloc[-1] - LIVE_WINDOW and len(scores) % stride == 0:
            recent.append(rows.assign(interval_scale=interval_scale))
        if sum(map(len, recent)) > MAX_POOLED_ROWS:
            recent, stride = recent[::2], 2 * stride
        scores[name] = score_table({"live": rows})
    return scores, pd.concat(recent[::-1], ignore_index=True) if recent else None


def match_actuals(forecast: pd.DataFrame, origin: pd.Timestamp, counts: pd.DataFrame) -> pd.DataFrame:
    """A Backtest of the forecast's rows whose counts have come and have no flag.

    Its times are in the zone of `counts`, so that forecasts from before and after a zone was set can be pooled.
    """
    zone = counts["datetime"].dt.tz
    keys = [name for name in ("datetime", "station") if name in forecast]
    rows = forecast.drop(columns="geometric", errors="ignore")
    rows = rows.assign(datetime=convert_times(rows["datetime"], zone)).drop_duplicates(keys, keep="last")
    actuals = _select_actuals(rows, counts)
    if actuals is None:
        rows = rows.iloc[:0].assign(actual=np.zeros(0, np.int64))
    else:
        rows = rows.merge(actuals, on=keys).sort_values(keys, ignore_index=True)
    start = convert_times(pd.Series([origin]), zone).iloc[0]
    rows.insert(len(rows.columns) - 1, "origin", pd.Series(start, rows.index, rows["datetime"].dtype))
    return rows


def assess(recent: pd.DataFrame, expected: pd.DataFrame, explained: Sequence[Period] = ()) -> LiveHealth:
    """Sum up a Backtest of published forecasts, with the `interval_scale` that each was published with.

    `expected` is the champion's Scores. Without a row in it, there is no alarm. Nor is there one for a change that a
    person has been told of: in the `explained` periods, or after a forecast that was made while it was held.
    """
    usual_error = _find_expected_error(expected)
    if recent.empty:
        return LiveHealth(expected_relative_error=usual_error)
    recent = allow_for_availability(recent)
    codes, times = pd.factorize(recent["datetime"])
    dates = wall_clock(pd.Series(times)).dt.normalize()
    actual, days = recent["actual"], dates.nunique()
    miss = (actual - recent["p50"]).abs()
    told = match_rows(recent, explained, whole=False) | recent["flag"].str.contains(ForecastFlag.SUSPECT_DATA.value)
    return LiveHealth(
        days=days,
        rows=len(recent),
        mae=miss.mean(),
        relative_error=miss.sum() / actual.sum() if actual.any() else None,
        expected_relative_error=usual_error,
        below_p10=(actual < recent["p10"]).mean(),
        above_p90=(actual > recent["p90"]).mean(),
        interval_scale=_fit_interval_scale(recent) if days >= MIN_SCALE_DAYS else 1.0,
        alarm=None if usual_error is None else _find_alarm(recent[~told], dates.to_numpy()[codes][~told], usual_error),
    )


def scale_intervals(table: pd.DataFrame, interval_scale: float | pd.Series) -> pd.DataFrame:
    """The table with `p10` and `p90` moved away from `p50` by a factor. The inverse factor undoes it.

    `p10` moves on the log scale, so it never meets zero, where its old value would be lost.

    >>> scale_intervals(pd.DataFrame({"p10": [50.0], "p50": [100.0], "p90": [130.0]}), 2).iloc[0].tolist()
    [25.0, 100.0, 160.0]
    """
    if np.all(interval_scale == 1):
        return table
    median = table["p50"]
    share = (table["p10"] / median.where(median > 0)).fillna(0)
    return table.assign(p10=median * share**interval_scale, p90=median + (table["p90"] - median) * interval_scale)


def _select_actuals(rows: pd.DataFrame, counts: pd.DataFrame) -> pd.DataFrame | None:
    """The unflagged counts in the span of `rows`; None if they are of another grain."""
    if rows.empty or counts.empty or ("station" in rows) != ("station" in counts):
        return None
    times = rows["datetime"]
    latest = counts["datetime"].tail(STEP_ROWS)
    if not any(fits_step(times, daily) and fits_step(latest, daily) for daily in (False, True)):
        return None
    counts = cut_before(counts, times.max() + HOUR).iloc[len(cut_before(counts, times.min())) :]
    columns = ["datetime", "station", "with_bike", *(["with_dock", "arrivals"] * ("arrivals" in rows)), "count"]
    actuals = counts[counts["flag"] == CountFlag.NONE].filter(columns)
    if "station" in rows:
        actuals = actuals.assign(station=actuals["station"].cat.set_categories(rows["station"].cat.categories))
    return actuals.rename(columns={"count": "actual", "arrivals": "actual_arrivals"})


def _find_expected_error(scores: pd.DataFrame) -> float | None:
    """The lower median of the folds' errors, so that a bad week does not raise the alarm's own yardstick."""
    own = scores[(scores["by"] == "fold") & (scores["model"] != BASELINE) & (scores["mean_actual"] > 0)]
    return float((own["mae"] / own["mean_actual"]).quantile(0.5, interpolation="lower")) if len(own) else None


def _fit_interval_scale(recent: pd.DataFrame) -> float:
    """The factor with the least pinball loss, each row's taken relative to its own interval.

    For large counts that leaves a tenth of them on either side. Counting the covered rows instead would squeeze a small
    station's intervals: right quantiles of whole numbers hold well over 80% of them.
    """
    rows = recent[[*QUANTILES, "actual", "interval_scale"]]
    rows = rows.sample(min(len(rows), MAX_SCALE_ROWS), random_state=0).reset_index(drop=True)
    own = scale_intervals(rows, 1 / rows["interval_scale"])
    width = own["p90"] - own["p10"] + 1  # One ride more, so that an interval of no width does not weigh without end.

    def measure_loss(scale: float) -> float:
        bounds = scale_intervals(own, scale)
        misses = {QUANTILES[name]: (own["actual"] - bounds[name]) / width for name in ("p10", "p90")}
        return sum(np.maximum(level * miss, (level - 1) * miss).mean() for level, miss in misses.items())

    # Of factors that tie, the one nearest to 1 wins.
    return float(min(sorted(INTERVAL_SCALES, key=lambda scale: abs(scale - 1)), key=measure_loss))


def _find_alarm(recent: pd.DataFrame, dates: np.ndarray, usual_error: float) -> str | None:
    days = pd.DatetimeIndex(pd.unique(dates)).sort_values()
    names = days.strftime("%m-%d")
    days = days[(names < YEAR_END[0]) & (names > YEAR_END[1])][-ALARM_WINDOW_DAYS:]
    wanted = np.isin(dates, days)
    rows = recent[wanted]
    typical = rows["flag"].str.contains(ForecastFlag.TYPICAL_WEATHER.value, regex=False)
    ratio = np.where(typical, TYPICAL_WEATHER_ALARM_RATIO, ALARM_RATIO)
    miss = (rows["actual"] - rows["p50"]).abs()
    parts = {"miss": miss, "actual": rows["actual"], "forecast": rows["count"], "ratio": ratio, "rows": 1}
    by_day = pd.DataFrame(parts).groupby(dates[wanted]).sum()
    by_day = by_day[by_day["actual"] > 0]  # A day without a ride is a dead feed, which has its own flag.
    bad_days, total = _is_far_off(by_day, usual_error).sum(), by_day.sum()
    if bad_days < MIN_ALARM_DAYS or not _is_far_off(total, usual_error):
        return None
    return (
        f"The forecasts missed by far more than expected on {bad_days} of the last {len(by_day)} scored days, up to "
        f"{by_day.index[-1]:%Y-%m-%d}: by {total['miss'] / total['actual']:.0%} of the rides, against "
        f"{usual_error:.0%} in validation. "
        f"For every 100 rides counted, {100 * total['forecast'] / total['actual']:.0f} were forecast."
    )


def _is_far_off(sums: pd.DataFrame | pd.Series, usual_error: float) -> np.ndarray:
    """Of each day's sums, or of one total."""
    ratio, expected = sums["ratio"] / sums["rows"], max(usual_error, MIN_EXPECTED_ERROR)
    level = np.abs(np.log((sums["actual"] + FEW_RIDES) / (sums["forecast"] + FEW_RIDES)))
    noisy = usual_error > MAX_LEVEL_ERROR
    return np.logical_or(sums["miss"] > ratio * expected * sums["actual"], noisy & (level > ratio * MAX_LEVEL_ERROR))
