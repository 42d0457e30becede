import numpy as np
import pandas as pd
import pytest
from bikecast.forecasting.evaluation.folds import cut_before
from bikecast.forecasting.evaluation.metrics import score_table
from bikecast.forecasting.features.table import build_features
from bikecast.forecasting.features.target import build_target
from bikecast.forecasting.models.recipes import build_estimator
from bikecast.forecasting.monitoring.gate import ChampionSummary, ParamsChoice, choose_params, decide_promotion
from bikecast.forecasting.monitoring.history_match import find_mismatch
from bikecast.forecasting.monitoring.live import assess, match_actuals, scale_intervals
from bikecast.forecasting.monitoring.shape_check import check_shape
from bikecast.schemas.records import DataCheck, Metrics
from bikecast.schemas.settings import CalendarSettings
from bikecast.schemas.tables import Scores, empty
from bikecast.schemas.times import measure_span
from cities import FLAGS, make_city, make_request

WEEK = pd.Timedelta(days=7)
CITY = make_city(21)
DEEP, STUMP = (build_estimator("forest", {"n_estimators": 3, "max_depth": depth}).get_params() for depth in (12, 1))
CHAMPION = ChampionSummary(3, "auto", Metrics(mae=20, mse=900, rmse=30, rmsle=None, mape=None, r2=None))
SOUND, UNSOUND = DataCheck(True, "the shape is right"), DataCheck(False, "the shape is wrong")
COUNTRIES = {"washington": "US", "seoul": "KR", "jersey_city": "US", "baden_wuerttemberg": "DE-BW"}


def decide(mae=25.0, **changes):
    scores = pd.DataFrame({"model": ["auto", "last-week"], "by": "all", "mae": [mae, 50.0]})
    given = {"recipe": "auto", "scores": scores, "champion": CHAMPION, "check": SOUND, "force": False}
    return decide_promotion(**given | changes)


def test_the_first_model_is_promoted_with_a_warning_if_last_week_beats_it():
    good, poor = (decide(mae, champion=None, check=None) for mae in (25, 60))
    assert (good.promoted, good.warnings, poor.promoted) == (True, (), True)
    assert "same hour last week" in poor.warnings[0]


def test_a_history_too_short_for_scores_is_promoted_with_a_warning():
    verdict = decide(scores=empty(Scores), champion=ChampionSummary(1, "forest", None))
    assert verdict.promoted
    assert "too short" in verdict.warnings[0]


def test_a_worse_score_on_other_weeks_keeps_no_stale_champion():
    assert decide(mae=45).promoted


@pytest.mark.parametrize("champion", [CHAMPION, ChampionSummary(3, "forest", None)])
def test_unsound_counts_are_refused_with_the_reason_and_the_mend(champion):
    verdict = decide(check=UNSOUND, champion=champion)
    assert not verdict.promoted
    assert all(words in verdict.reason for words in (UNSOUND.reason, "Version 3", "exclude", "--force"))


def test_force_promotes_and_keeps_the_objection():
    verdict = decide(check=UNSOUND, force=True)
    assert (verdict.promoted, verdict.warnings) == (True, (UNSOUND.reason,))


def test_a_change_of_recipe_is_promoted_and_compared():
    verdict = decide(champion=ChampionSummary(3, "forest", CHAMPION.metrics))
    assert verdict.promoted
    assert "from forest to auto, with MAE 25 against 20 for version 3" in verdict.reason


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


def shift_from(target, since):
    late = target["datetime"] >= since
    times = target["datetime"] + pd.to_timedelta(late * np.where(target["datetime"].dt.hour < 12, 12, -12), "h")
    return target.assign(datetime=times).sort_values("datetime", kind="stable", ignore_index=True)


def shuffle_from(target, since):
    late, target = target["datetime"] >= since, target.copy()
    target.loc[late, "count"] = np.random.default_rng(0).permutation(target["count"][late])
    return target


@pytest.mark.parametrize("since", ["2011-12-19", "2012-10-24"], ids=["first Christmas", "Hurricane Sandy"])
def test_washingtons_hardest_weeks_are_sound_on_every_day(public_data, since):
    features, target = load_city(public_data, "washington")
    since = pd.Timestamp(since)
    champion = build_estimator("auto", {}).fit(features, cut_before(target, since))
    for end in pd.date_range(since, periods=15)[1:]:
        assert check_shape(champion, features, cut_before(target, end), since).sound


@pytest.mark.acceptance
@pytest.mark.parametrize("name", COUNTRIES)
def test_a_real_city_week_by_week(public_data, name):
    """The figures of docs/gate.md."""
    features, target = load_city(public_data, name)
    first, last = target["datetime"].min(), target["datetime"].max()
    weeks, published, interval_scale = [], [], 1.0
    for since in pd.date_range(first + 4 * WEEK, last - WEEK, freq=WEEK):
        known, grown, month = (cut_before(target, since + ahead * WEEK) for ahead in (0, 1, 4))
        champion = build_estimator("auto", {}).fit(features, known)
        own = match_actuals(champion.predict(features, make_request(grown.iloc[len(known) :])), since, grown)
        published.append(scale_intervals(own, interval_scale).assign(interval_scale=interval_scale))
        recent, expected = pd.concat(published[-8:]), score_table({"auto": pd.concat(published[-5:-1] or published)})
        health = assess(recent, expected)
        interval_scale = health.interval_scale
        weeks.append(
            {
                "refused": bool(find_mismatch(known, grown)) or not check_shape(champion, features, grown, since).sound,
                "shuffle caught": not check_shape(champion, features, shuffle_from(month, since), since).sound,
                "shift caught": not check_shape(champion, features, shift_from(month, since), since).sound,
                "alarm": bool(health.alarm),
                "alarm if halved": bool(assess(recent.assign(actual=recent["actual"] // 2), expected).alarm),
                "alarm if doubled": bool(assess(recent.assign(actual=recent["actual"] * 2), expected).alarm),
            }
        )
    weeks, published = pd.DataFrame(weeks), pd.concat(published, ignore_index=True)
    tables = scale_intervals(published, 1 / published["interval_scale"]).round({"p10": 9, "p90": 9}), published
    before, after = (table["actual"].between(table["p10"], table["p90"]).mean() for table in tables)
    print(f"\n{name}: {len(weeks)} weeks, {weeks.sum().to_dict()}, coverage {before:.0%}, stretched {after:.0%}")
    assert not weeks["refused"].any()
    assert weeks[["shuffle caught", "shift caught"]].all(axis=None)
    assert weeks["alarm"].mean() <= 0.05
    assert weeks["alarm if halved"].mean() >= 0.8
    assert after >= 0.75
