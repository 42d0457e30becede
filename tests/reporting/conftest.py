"""Report contents whose facts are known, and a way to read a page as its visitor would."""

from dataclasses import dataclass, field, replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from bikecast.forecasting.evaluation.metrics import measure_values, score_table
from bikecast.reporting.content import Coming, Data, ForecastReport, PlannerContent, StudyReport, Validation
from bikecast.schemas.records import StudySummary, Verdict
from bikecast.schemas.tables import Ledger, Quarantine, Stations, empty
from bikecast.schemas.times import midnight, wall_clock
from cities import make_city

TRIALS = pd.DataFrame(
    {
        "rank": [1, 2],
        "round": 1,
        "params": ['{"depth": 3}', '{"depth": 5}'],
        "folds": 3,
        "metric": "mae",
        "score": [11.5, 12.5],
        "score_sd": [0.5, np.nan],
        "chosen": [True, False],
    }
)
IMPORTANCE = pd.DataFrame({"feature": ["hour", "temp"], "share": [0.75, 0.25]})


def add_interval(rows):
    return rows.assign(p10=0.8 * rows["count"], p50=rows["count"], p90=1.2 * rows["count"], flag="")


def sum_up(rows):
    rows = add_interval(rows)
    system = rows.groupby("datetime", as_index=False)["count"].sum()
    days = system.groupby(wall_clock(system["datetime"]).dt.date).agg({"datetime": "first", "count": "sum"})
    days["datetime"] = [midnight(time) for time in days["datetime"]]
    return Coming(rows, add_interval(system), add_interval(days.reset_index(drop=True)))


def place_stations(rows):
    if "station" not in rows:
        return empty(Stations)
    ids = rows["station"].cat.categories
    north, east = np.random.default_rng(0).random((2, len(ids))) / 20
    return pd.DataFrame({"station": ids, "name": "Dock " + ids, "latitude": 52 + north, "longitude": 13 + east})


def build_report(days=42, stations=0, **city_options):
    """A run on `days` of history. Its forecasts are the city's true means, and its baseline is 50% too high."""
    city = make_city(days + 7, stations, **city_options)
    times = city.counts["datetime"]
    truth = city.counts.drop(columns="flag").assign(count=city.expected, actual=city.counts["count"])
    end = midnight(times.min(), days)
    folds = [
        truth[times.between(origin, midnight(origin, 7), inclusive="left")].assign(origin=origin)
        for origin in (midnight(end, -14), midnight(end, -7))
    ]
    backtest = add_interval(pd.concat(folds, ignore_index=True))
    baseline = add_interval(backtest.assign(count=1.5 * backtest["count"]))
    weather = city.weather.assign(
        atemp=city.weather["temp"] + 2, weather=np.where(city.weather["precipitation"] > 0, 3.0, 1.0)
    )
    scores = score_table({"auto": backtest, "last-week": baseline})
    return ForecastReport(
        system="rides.csv",
        flow="run",
        recipe="auto",
        params={"depth": 3},
        counts=city.counts[times < end],
        stations=place_stations(city.counts),
        scores=scores,
        verdict=Verdict(promoted=True, reason="It is the first model."),
        coming=sum_up(truth[times >= end].drop(columns="actual")),
        data=Data(weather, empty(Ledger), empty(Quarantine)),
        validation=Validation(backtest, scores, TRIALS, IMPORTANCE),
    )


def build_planner(stations=12, days=7, known="status", **city_options):
    """A forecast of `days`, with what is `known`: nothing, `arrivals`, `capacity` too, or a `status` too."""
    city, random = make_city(days, stations, **{"rides": 3.0} | city_options), np.random.default_rng(0)
    rows, start = city.counts.drop(columns="flag").assign(count=city.expected), city.counts["datetime"].min()
    coming, places, plan = sum_up(rows), place_stations(rows), None
    if known != "nothing":
        arrivals = random.permutation(city.expected)
        net = arrivals - city.expected
        coming = replace(coming, rows=coming.rows.assign(arrivals=arrivals, net=net, net_p10=net - 2, net_p90=net + 2))
    if known in ("capacity", "status"):
        target = np.resize([16, 10, 4], stations)
        plan = places[["station"]].assign(capacity=20, target=target, low=target - 2, high=target + 2, lost=0.5)
    if known == "status":
        move, soon = pd.array(np.resize([6, 0, -6], stations), "Int64"), start + pd.Timedelta(hours=8)
        plan = plan.assign(
            bikes=plan["target"] - move,
            move=move,
            lost_as_is=4.0,
            saved=random.random(stations) * abs(move).astype(float),
        )
        plan = plan.assign(
            empty_at=pd.Series(soon, plan.index).where(move > 0), full_at=pd.Series(soon, plan.index).where(move < 0)
        )
        stock = {"bikes": random.integers(0, 21, len(rows)), "p_empty": random.random(len(rows)) / 2}
        stock = pd.DataFrame(stock).assign(p_full=lambda table: 0.5 - table["p_empty"])
        coming = replace(coming, rows=coming.rows.join(stock[rows["datetime"] < start + pd.Timedelta(days=1)]))
    step = "day" if city_options.get("daily") else "hour"
    return PlannerContent("Springfield Bikes", "auto", step, start, coming, places, plan)


def build_study(table, target, predicted):
    actual, predicted = table[target], pd.Series(predicted)
    if actual.dtype.kind == "f":
        metrics = measure_values(actual, predicted, predicted)
        scores = {"metrics": metrics, "holdout_metrics": metrics}
    else:
        scores = {"accuracy": 0.5, "cv_accuracy": (actual == predicted).mean()}
    summary = StudySummary(target=target, rows=len(table), filled=0, **scores)
    outcomes = pd.DataFrame({"row": table.index, "fold": "1", "actual": actual, "predicted": predicted})
    return StudyReport("tree", {"depth": 3}, summary, table, outcomes, TRIALS, IMPORTANCE)


@dataclass
class Reader(HTMLParser):
    texts: list[tuple[str, str]] = field(default_factory=list)  # Each with the tag that opened before it.
    tags: list[str] = field(default_factory=list)

    def __post_init__(self):
        super().__init__()

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        if data.strip() and self.tags[-1] not in ("style", "script"):
            self.texts.append((self.tags[-1], data.strip()))

    def find(self, tag):
        return [text for where, text in self.texts if where == tag]

    @property
    def text(self):
        return " | ".join(text for _, text in self.texts)


@pytest.fixture(scope="session")
def read():
    def read_html(html):
        reader = Reader()
        reader.feed(html[: html.index("</main>")])
        return reader

    return read_html


@pytest.fixture(scope="session")
def make_report():
    return build_report


@pytest.fixture(scope="session")
def make_planner():
    return build_planner


@pytest.fixture(scope="session")
def make_coming():
    return sum_up


@pytest.fixture(scope="session")
def make_study():
    return build_study


@pytest.fixture(scope="session")
def report():
    return build_report()


@pytest.fixture(scope="session")
def panel():
    return build_report(stations=6)
