import pandas as pd
import pytest
from bikecast.forecasting.evaluation.folds import cut_before
from bikecast.forecasting.evaluation.metrics import score_table
from bikecast.forecasting.features.table import build_features
from bikecast.forecasting.features.target import build_target
from bikecast.forecasting.models.recipes import build_estimator
from bikecast.forecasting.monitoring.gate import (
    Contender,
    ParamsChoice,
    choose_params,
    compare_settings,
    decide_promotion,
)
from bikecast.forecasting.monitoring.live import assess, match_actuals, scale_intervals
from bikecast.forecasting.screening.screen import screen_counts
from bikecast.schemas.findings import Continuation, ScreenMemory
from bikecast.schemas.records import Case, Comparison
from bikecast.schemas.settings import CalendarSettings
from bikecast.schemas.tables import Scores, empty
from bikecast.schemas.times import measure_span
from cities import FLAGS, make_city, make_request

WEEK = pd.Timedelta(days=7)
CITY = make_city(21)
DEEP, STUMP = (build_estimator("forest", {"n_estimators": 3, "max_depth": depth}).get_params() for depth in (12, 1))
COUNTRIES = {"washington": "US", "seoul": "KR", "jersey_city": "US", "baden_wuerttemberg": "DE-BW"}


def decide(case, mae=25.0, force=False):
    scores = pd.DataFrame({"model": ["auto", "last-week"], "by": "all", "mae": [mae, 50.0]})
    return decide_promotion("auto", scores, case, force)


def compare(new, champion, city=CITY):
    tables = city.features, city.target
    return compare_settings(Contender(*new, *tables), Contender(*champion, *tables), 168)


def test_the_first_model_is_promoted_with_a_warning_if_last_week_beats_it():
    good, poor = (decide(Case(new_start="it is the first model"), mae) for mae in (25, 60))
    assert (good.promoted, good.warnings, poor.promoted) == (True, (), True)
    assert "same hour last week" in poor.warnings[0]


def test_a_history_too_short_for_scores_is_promoted_with_a_warning():
    verdict = decide_promotion("auto", empty(Scores), Case(), False)
    assert verdict.promoted
    assert "too short" in verdict.warnings[0]


def test_a_worse_score_on_other_weeks_keeps_no_stale_champion():
    assert decide(Case(), mae=45).promoted


@pytest.mark.parametrize("case", [Case(objection="it is bad"), Case(comparison=Comparison(False, "it is bad"))])
def test_an_objection_refuses_and_force_keeps_it_as_a_warning(case):
    refused, forced = decide(case), decide(case, force=True)
    assert (refused.promoted, refused.reason) == (False, "it is bad")
    assert (forced.promoted, forced.warnings) == (True, ("it is bad",))


@pytest.mark.parametrize("good", [("auto", {}), ("forest", DEEP)])
def test_a_change_passes_only_if_it_is_not_much_worse_on_the_same_folds(good):
    worse, better = compare(("forest", STUMP), good), compare(good, ("forest", STUMP))
    assert (worse.passed, better.passed) == (False, True)
    assert "on the same" in worse.text
    assert compare(("auto", {"agility": 1.5}), ("auto", {})).passed


def test_what_cannot_be_compared_does_not_pass():
    assert not compare(("forest", DEEP), ("auto", {}), make_city(5)).passed
    assert not compare(("auto", {}), ("forest", {"gone": 1})).passed


@pytest.mark.parametrize("champion", [None, DEEP, {"n_estimators": 3, "max_depth": 12}])
def test_equal_settings_cost_no_fit(champion):
    assert choose_params("forest", DEEP, champion, None, None, None) == ParamsChoice(DEEP, None)


@pytest.mark.parametrize(("tuned", "champion", "words"), [(DEEP, STUMP, "beat"), (STUMP, DEEP, "no better")])
def test_the_better_settings_win(tuned, champion, words):
    choice = choose_params("forest", tuned, champion, CITY.features, CITY.target)
    assert choice.params == DEEP
    assert words in choice.note


def test_without_folds_the_champions_settings_stay():
    city, champion = make_city(5), build_estimator("auto", {}).get_params()
    tuned = champion | {next(iter(champion)): 2.0}
    assert choose_params("auto", tuned, champion, city.features, city.target).params == champion


def test_settings_that_the_recipe_has_lost_give_way():
    assert choose_params("forest", DEEP, {"gone": 1}, CITY.features, CITY.target).params == DEEP


def load_city(folder, name):
    """Features and Target of a benchmark table, with at most 20 stations and their mean weather."""
    table = pd.read_parquet(folder / f"bench/{name}.parquet")
    keys = [key for key in ("datetime", "station") if key in table]
    if "station" in table:
        names = sorted(table["station"].unique())
        table = table[table["station"].isin(names[:: -(-len(names) // 20)])]
        table["station"] = table["station"].astype(str).astype("category")
    table = table.sort_values(keys, ignore_index=True)
    counts = table[[*keys, "count"]].assign(flag=pd.Series("", table.index, FLAGS))
    weather = table.drop(columns=["count", *keys[1:]]).groupby("datetime").mean().reset_index()
    features = build_features(weather, measure_span(table["datetime"]), CalendarSettings(country=COUNTRIES[name]))
    return features, build_target(counts)


@pytest.mark.parametrize("since", ["2011-12-19", "2012-10-24"], ids=["first Christmas", "Hurricane Sandy"])
def test_washingtons_hardest_weeks_are_not_held(public_data, since):
    features, target = load_city(public_data, "washington")
    since = pd.Timestamp(since)
    for end in pd.date_range(since, periods=15)[3::2]:
        _, screening = screen_counts(cut_before(target, end), features, (), ScreenMemory(), Continuation(since, since))
        assert not screening.holds


@pytest.mark.acceptance
@pytest.mark.parametrize("name", COUNTRIES)
def test_a_real_city_week_by_week(public_data, name):
    """The figures of docs/gate.md."""
    features, target = load_city(public_data, name)
    first, last = target["datetime"].min(), target["datetime"].max()
    weeks, published, interval_scale = [], [], 1.0
    for since in pd.date_range(first + 4 * WEEK, last - WEEK, freq=WEEK):
        known, grown = (cut_before(target, since + ahead * WEEK) for ahead in (0, 1))
        champion = build_estimator("auto", {}).fit(features, known)
        own = match_actuals(champion.predict(features, make_request(grown.iloc[len(known) :])), since, grown)
        published.append(scale_intervals(own, interval_scale).assign(interval_scale=interval_scale))
        recent, expected = pd.concat(published[-8:]), score_table({"auto": pd.concat(published[-5:-1] or published)})
        health = assess(recent, expected)
        interval_scale = health.interval_scale
        weeks.append(
            {
                "alarm": bool(health.alarm),
                "alarm if halved": bool(assess(recent.assign(actual=recent["actual"] // 2), expected).alarm),
                "alarm if doubled": bool(assess(recent.assign(actual=recent["actual"] * 2), expected).alarm),
            }
        )
    weeks, published = pd.DataFrame(weeks), pd.concat(published, ignore_index=True)
    tables = scale_intervals(published, 1 / published["interval_scale"]).round({"p10": 9, "p90": 9}), published
    before, after = (table["actual"].between(table["p10"], table["p90"]).mean() for table in tables)
    print(f"\n{name}: {len(weeks)} weeks, {weeks.sum().to_dict()}, coverage {before:.0%}, stretched {after:.0%}")
    assert weeks["alarm"].mean() <= 0.05
    assert weeks["alarm if halved"].mean() >= 0.8
    assert after >= 0.75
