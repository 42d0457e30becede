"""The text at the top of a page: the headline figures and the notes that need no action."""

from collections.abc import Iterator

import pandas as pd

from ..schemas.columns import ForecastFlag
from .accuracy import split_scores
from .blocks import Fact
from .content import ForecastReport
from .history import SystemCounts
from .timeline import Window
from .wording import say_change, say_code, say_count, say_day, say_number, say_share, say_span

FLAG_MEANINGS: dict[str, str] = {
    ForecastFlag.TYPICAL_WEATHER: "no weather was given, so typical weather is assumed and the interval is wider",
    ForecastFlag.SHORT_HISTORY: "the history is short, so the forecast is a simple one",
    ForecastFlag.UNSEEN_SEASON: "the history has not seen this time of year, so the interval is much wider",
    ForecastFlag.NEW_STATION: "the station is new, so its forecast is borrowed from the others",
    ForecastFlag.CLOSED: "the system or the station is closed, so no rides are forecast",
    ForecastFlag.DEAD_FEED: "the latest counts are zeros that look like a failed feed, and were not learnt from",
    ForecastFlag.SUSPECT_DATA: "some new counts are held back, and the forecast does not follow them",
    ForecastFlag.NEW_EVENT: "an event is on that has no past, so its effect is the stated one or none",
    ForecastFlag.PARTIAL: "the total covers only a part of its day, week or month",
    ForecastFlag.STALE: "the newest count is older than expected, so the forecast may miss a recent change",
}


def list_details(first: list[str], stations: int, time: pd.Timestamp, credit: str) -> tuple[str, ...]:
    """The line beneath the heading. `time` is any time of the system's."""
    size, zone = say_count(stations, "station") if stations else "", f"Times in {time.tz}" if time.tz else "Local times"
    return tuple(filter(None, [*first, size, zone, credit]))


def list_facts(content: ForecastReport, window: Window | None, history: SystemCounts) -> Iterator[Fact]:
    if window:
        yield from describe_forecast(window)
    else:
        times, rides = history.totals["datetime"], history.totals["count"].sum()
        yield Fact("Rides in the history", say_number(rides), say_span(times.min(), times.max()))
    yield _describe_error(content, history)
    if content.validation and not window:
        yield from _compare_with_baseline(content.validation.scores, history)
    if verdict := content.verdict:
        if content.trial:
            value = "Would pass the gate" if verdict.promoted else "Would be refused"
            yield Fact("Trial: nothing was changed", value, verdict.reason)
        else:
            value, tone = ("Is the champion", "good") if verdict.promoted else ("Refused", "warning")
            yield Fact("This model" if verdict.promoted else "The new model", value, verdict.reason, tone)


def list_notes(content: ForecastReport, history: SystemCounts) -> tuple[str, ...]:
    sentences = [*(content.verdict.warnings if content.verdict else ())]
    if content.coming:
        sentences += explain_flags(content.coming.rows, history.step)
    if content.coming and content.has_status:
        sentences.append("The forecast is of the demand, so it lies above the counts where stations run empty.")
    return tuple(sentence for sentence in dict.fromkeys(sentences) if sentence not in content.attention)


def select_flagged(rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each flag that a forecast carries, with its rows. A row may carry several."""
    lists = {text: text.split(";") for text in rows["flag"].unique() if text}
    for flag in sorted({flag for flags in lists.values() for flag in flags}):
        yield flag, rows[rows["flag"].isin([text for text, flags in lists.items() if flag in flags])]


def describe_forecast(window: Window) -> Iterator[Fact]:
    rows = window.rows
    yield Fact("Rides expected", f"{rows['count'].sum():,.0f}", window.span)
    peak = rows.iloc[int(rows["count"].argmax())]
    if peak["count"] > 0:
        time = peak["datetime"]
        when = f"{time:%a %H:%M}" if window.step == "hour" else say_day(time)
        yield Fact(f"Busiest {window.step}", when, f"{peak['count']:,.0f} rides expected on {say_day(time)}")


def explain_flags(rows: pd.DataFrame, step: str) -> Iterator[str]:
    for flag, flagged in select_flagged(rows):
        extent = f"{flagged['datetime'].nunique():,} of {say_count(rows['datetime'].nunique(), step)}"
        if "station" in rows and flagged["station"].nunique() < rows["station"].nunique():
            extent += f" at {say_count(flagged['station'].nunique(), 'station')}"
        meaning = FLAG_MEANINGS.get(flag, "the forecast is weaker than usual")
        yield f"Flagged “{say_code(flag)}”, {extent}: {meaning}."


def _describe_error(content: ForecastReport, history: SystemCounts) -> Fact:
    """Say whose error it is, of what, and on which weather."""
    label = "Expected error"
    if content.is_refused:
        label = "The champion's error" if content.coming else "The refused model's error"
    pooled = split_scores(content.scores, "all")[0]
    if pooled.empty:
        return Fact(label, "Not known", "No forecast has been checked against counts yet")
    error, mean = pooled[["mae", "mean_actual"]].iloc[0]
    note = f"The average miss for one {history.step}, where the mean count is {say_number(mean)}."
    if history.is_panel:
        label += " at one station"
        if content.validation and not (content.is_refused and content.coming):
            sums = content.validation.backtest.groupby(["origin", "datetime"])[["count", "actual"]].sum()
            miss = (sums["count"] - sums["actual"]).abs().mean()
            share = f" ({say_share(miss / sums['actual'].mean())})" if mean else ""
            note += f" For all stations together it is {say_number(miss)}{share}."
        else:
            note += " It is not the error of the totals."
    if content.validation and content.validation.weather:
        note += f" The backtest had {content.validation.weather}."
    elif content.coming and content.coming.system["flag"].str.contains(ForecastFlag.TYPICAL_WEATHER.value).mean() > 0.5:
        note += " It assumes that the weather is known. Expect more this time, as it is not."
    elif content.has_weather:
        note += " It assumes that the weather is known: a wrong weather forecast adds to it."
    else:
        note += " The model has no weather."
    return Fact(label, f"{say_number(error)} rides", note)


def _compare_with_baseline(scores: pd.DataFrame, history: SystemCounts) -> Iterator[Fact]:
    model, baseline = split_scores(scores, "all")
    if len(model) and len(baseline):
        ours, theirs = model["mae"].iloc[0], baseline["mae"].iloc[0]
        label = "Error of repeating last week" + " at one station" * history.is_panel
        yield Fact(label, f"{say_number(theirs)} rides", f"The model's error is {say_change(ours, theirs)} this")
