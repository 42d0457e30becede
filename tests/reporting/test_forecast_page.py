import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bikecast.forecasting.cleaning.ledger import PHRASES
from bikecast.reporting.forecast_page import compose_forecast_page
from bikecast.reporting.headline import FLAG_MEANINGS
from bikecast.reporting.pages import render_forecast
from bikecast.reporting.quality import REPAIR_MEANINGS
from bikecast.schemas.columns import AREA, ForecastFlag
from bikecast.schemas.records import Verdict
from bikecast.schemas.tables import Backtest, Scores, Trials, Weather, empty

DAY = pd.Timedelta(days=1)
NOT_A_NUMBER = re.compile(r"\b(nan|inf|none|nat)\b", re.IGNORECASE)
AWKWARD = ["<script>alert(1)</script>", "=1+1", "$x$", "서울역 1번 출구", 'Münster "Süd" & Co', "{{ 7 * 7 }}"]


def list_blocks(content, section=None):
    page = compose_forecast_page(content)
    sections = [part.blocks for part in page.sections if section in (None, part.title)]
    return [block for blocks in ([] if section else [page.opening]) + sections for block in blocks]


def find_block(content, words):
    [block] = [block for block in list_blocks(content) if words in block.title]
    return block


def list_cells(table):
    return [[cell.text for cell in row] for row in table.rows]


def list_legend(chart):
    return [trace["name"] for trace in chart.figure["data"] if trace["showlegend"]]


def list_facts(content):
    return {fact.label: fact for fact in compose_forecast_page(content).facts}


def with_data(content, **parts):
    return replace(content, data=replace(content.data, **parts))


def show_first_screen(content, **parts):
    return compose_forecast_page(replace(content, data=None, validation=None, **parts))


def test_the_first_screen_has_the_forecast_its_error_and_the_verdict(report):
    page = compose_forecast_page(report)
    facts = {fact.label: fact.value for fact in page.facts}
    assert (page.system, page.title) == ("rides.csv", "Forecast for 17 Apr to 23 Apr 2023")
    assert facts["Rides expected"] == f"{report.coming.rows['count'].sum():,.0f}"
    assert facts["Expected error"] == f"{report.scores['mae'].iloc[0]:.3g} rides"
    assert facts["This model"] == "Is the champion"
    chart, days = page.opening
    assert list_legend(chart) == ["80% interval", "Forecast", "Counted"]
    assert [trace["x"][0] for trace in chart.figure["data"][1:]] == ["2023-04-17 00:00", "2023-04-03 00:00"]
    assert page.sections[0].blocks[0].x_label == "Days ahead"
    assert [row[1] for row in list_cells(days)] == [f"{count:,.0f}" for count in report.coming.daily["count"]]


def test_every_chart_has_a_title_marks_and_labelled_axes(panel):
    charts = [block for block in list_blocks(panel) if block.kind == "chart"]
    assert len(charts) > 15
    for chart in charts:
        assert all([chart.title, chart.figure["data"], chart.x_label, chart.y_label]), chart.title


def test_the_same_content_gives_the_same_bytes_in_any_thread(report):
    with ThreadPoolExecutor(2) as pool:
        assert len(set(pool.map(render_forecast, [report] * 2))) == 1


def test_what_needs_a_person_includes_the_meaning_of_flags(report):
    flags = ["stale"] * 120 + ["typical_weather;stale"] * 48
    page = show_first_screen(
        report,
        coming=replace(report.coming, rows=report.coming.rows.assign(flag=flags)),
        attention=("Check the feed.",),
        verdict=Verdict(promoted=False, reason="It is worse.", warnings=("Check the feed.", "The level moved.")),
    )
    assert (page.attention, page.notes[0]) == (("Check the feed.",), "The level moved.")
    assert page.notes[1].startswith("Flagged “stale”, 168 of 168 hours: the newest count is older")
    assert page.notes[2].startswith("Flagged “typical weather”, 48 of 168 hours: no weather was given")
    assert (page.facts[-1].value, page.facts[-1].note) == ("Refused", "It is worse.")
    assert set(FLAG_MEANINGS) == set(ForecastFlag)


def test_a_prediction_has_its_accuracy_every_station_and_live_scores_once_there_are_some(panel):
    live = panel.scores[panel.scores["by"].isin(["all", "lead_day"]) & (panel.scores["model"] == "auto")]
    for none in (None, empty(Scores)):
        assert [section.title for section in show_first_screen(panel, live=none).sections] == ["Accuracy", "Stations"]
    _, section, stations = show_first_screen(panel, live=live).sections
    assert (section.title, [block.kind for block in section.blocks]) == ("Live scores", ["chart", "table"])
    assert {row[0] for row in list_cells(stations.blocks[1])} == set(panel.stations["name"])


def test_demand_is_not_passed_off_as_rides(panel):
    assert not show_first_screen(panel).notes
    assert "of the demand" in show_first_screen(panel, has_status=True).notes[0]


def test_a_quiet_last_day_does_not_pass_for_a_better_forecast(report):
    scores = report.scores[report.scores["by"].isin(["fold", "lead_day"])]
    rides = np.where(scores["group"] == "7", 10.0, 100.0)
    scores = scores.assign(mean_actual=rides, mae=rides * np.where(scores["model"] == "auto", 0.2, 0.4))
    chart = find_block(replace(report, scores=scores), "On day 1")
    assert chart.title == "On day 1 the error is 50% of that of repeating last week, and on day 7 it is 50%"
    assert "day 1 is always a Monday and day 7 is always a Sunday" in chart.note
    scores = scores[scores["model"] == "auto"].copy()
    scores.loc[scores["by"] == "fold", "group"] = ["2023-04-03", "2023-04-11"]
    chart = find_block(replace(report, scores=scores), "is 20% of the mean count, and on day 7 it is 20%")
    assert "always" not in chart.note


def test_the_plans_scores_are_means_over_their_stations(panel):
    plans = pd.DataFrame({"stations": [1, 3], "lost": [4.0, 0], "expected": [2.0, 2], "half_full": [0, 4.0]})
    replayed = replace(panel, validation=replace(panel.validation, plan_scores=plans))
    for content, kind in ((replayed, "2 replayed plans"), (replace(panel, live_plans=plans), "2 published plans")):
        table = find_block(content, "at its target lost 1.00 rides a day")
        assert [row[1] for row in list_cells(table)] == ["1.00", "2.00", "3.00"]
        assert kind in table.note


def test_daily_counts_with_implied_zeros_are_described_as_they_are(make_report):
    content = make_report(daily=True)
    importance = pd.DataFrame({"feature": ["hour and weekday"], "share": 1.0})
    counts = content.counts.assign(implied=content.counts.index < 3)
    content = replace(content, counts=counts, validation=replace(content.validation, importance=importance))
    assert find_block(content, "Every day").note.startswith("The counts include 3 absent rows taken for zero.")
    assert find_block(content, "important input is “weekday”")


def test_a_trial_claims_no_promotion(report):
    page = compose_forecast_page(replace(report, trial=True))
    assert page.title.startswith("Trial forecast")
    assert (page.facts[-1].value, page.facts[-1].tone) == ("Would pass the gate", "plain")


def test_after_a_refusal_each_error_says_whose_it_is(report):
    refused = replace(report, verdict=Verdict(promoted=False, reason="It is worse."))
    both = replace(refused, scores=report.scores.assign(mae=777.0))
    leads = {section.title: section.lead for section in compose_forecast_page(both).sections}
    assert list_facts(both)["The champion's error"].value == "777 rides"
    assert re.match("Of the champion, .* 777 rides", leads["Accuracy"])
    assert "not in use" in leads["Refused model"]
    assert "777" not in leads["Refused model"]
    assert "The refused model's error" in list_facts(replace(refused, coming=None))


def test_a_stations_error_is_told_from_the_systems_and_names_its_weather(panel):
    sums = panel.validation.backtest.groupby("datetime")[["count", "actual"]].sum()
    note = list_facts(panel)["Expected error at one station"].note
    assert f"all stations together it is {(sums['count'] - sums['actual']).abs().mean():.3g}" in note
    assert "assumes that the weather is known" in note
    assert "has no weather" in list_facts(replace(panel, has_weather=False))["Expected error at one station"].note


def test_arrivals_and_net_flow_are_scored_beside_departures(panel):
    pooled = panel.scores[panel.scores["by"] == "all"]
    more = [pooled.assign(by="measure", group=name, mae=[mae, 9.0]) for name, mae in (("arrivals", 2.0), ("net", 3.0))]
    cells = list_cells(find_block(replace(panel, scores=pd.concat([panel.scores, *more])), "net flow"))
    assert cells[0][0] == "Departures"
    assert [row[:3] for row in cells[1:]] == [["Arrivals", "2", "9"], ["Net flow", "3", "9"]]


@pytest.mark.parametrize(
    ("flow", "title"), [("train", "Training report"), ("backtest", "Backtest of 2 past forecasts")]
)
def test_a_run_without_a_forecast_leads_with_its_latest_fold(report, flow, title):
    page = compose_forecast_page(replace(report, flow=flow, coming=None))
    assert page.title == title
    assert page.opening[0].title.startswith("For 10 Apr to 16 Apr 2023")
    assert f"{report.counts['count'].tail(168).sum():,} were counted" in page.opening[0].title


def test_a_forecast_in_the_gaps_of_a_history_is_shown_by_its_last_stretch(report, make_coming):
    in_gap = report.counts["datetime"].dt.day.isin([8, 9, 10])
    rows = report.counts.loc[in_gap, ["datetime", "count"]].iloc[::-1]
    page = show_first_screen(report, counts=report.counts[~in_gap], coming=make_coming(rows))
    assert page.title == "Forecast for 8 Apr to 10 Apr 2023"
    assert "144 hours, 8 Mar to 10 Apr 2023" in page.opening[0].note


def test_kaggles_test_rows_are_shown_by_the_week_after_the_last_count(public_data, report, make_coming):
    train, test = (pd.read_csv(public_data / "kaggle" / name, parse_dates=[0]) for name in ("train.csv", "test.csv"))
    counts = train[["datetime", "count"]].assign(flag="")
    page = show_first_screen(report, counts=counts, coming=make_coming(test[["datetime"]].assign(count=100.0)))
    assert page.title == "Forecast for 20 Dec to 26 Dec 2012"
    assert "6,493 hours, 20 Jan 2011 to 31 Dec 2012" in page.opening[0].note
    assert list_cells(page.opening[1])[4][0] == "Mon 24 Dec (23 hours)"


def test_a_long_wait_before_the_forecast_is_named(report):
    chart = show_first_screen(report, counts=report.counts.head(14 * 24)).opening[0]
    assert "Those end on 19 Mar 2023" in chart.note
    assert "Counted" not in list_legend(chart)


def test_a_line_breaks_at_a_hole(report):
    counted = show_first_screen(report, counts=report.counts.drop(1000)).opening[0].figure["data"][-1]
    assert [time for time, count in zip(counted["x"], counted["y"], strict=True) if count is None] == [
        "2023-04-16 16:00"
    ]


def test_clock_changes_make_no_holes_no_part_days_and_no_shift_of_the_peak(make_report):
    for days in (21, 42):  # The change of 26 March falls in the forecast, then in the history.
        content = make_report(days - 1, zone="Europe/Berlin")
        titles = " ".join(block.title for block in list_blocks(content))
        assert "Every hour of the history has a count" in titles
        assert re.search(r"peaks on \w+ at (08|17):00", titles)
        assert not any("hours" in row[0] for row in list_cells(find_block(content, "Daily totals")))


def test_a_daily_history_speaks_of_days(make_report, read):
    page = read(render_forecast(make_report(daily=True, zone="America/New_York")))
    assert "Rides a day" in page.text
    assert "Every day of the history has a count" in page.find("h3")
    assert not re.search("an hour|hours|Hour", page.text)


@pytest.mark.parametrize(("column", "charts"), [("windspeed", 2), ("weather", 1), ("atemp", 2), ("precipitation", 1)])
def test_a_missing_weather_column_drops_its_charts_and_nothing_else(report, column, charts):
    whole = list_blocks(report, "Data")
    kept = list_blocks(with_data(report, weather=report.data.weather.drop(columns=column)), "Data")
    assert len(kept) == len(whole) - charts
    assert all(block in whole for block in kept)
    assert list_blocks(with_data(report, weather=report.data.weather.assign(**{column: np.nan})), "Data") == kept


def test_weather_by_site_is_averaged(report):
    weather = report.data.weather[["datetime", "temp"]]
    sites = pd.concat([weather.assign(site=site, temp=temp) for site, temp in (("A", 10.0), ("B", 20.0), (AREA, None))])
    assert find_block(with_data(report, weather=sites.astype({"temp": float})), "Temperature is always 15")


def test_repairs_are_marked_and_listed(report):
    times = report.counts["datetime"].iloc[:3]
    cells = {"datetime": times, "station": "", "column": "humidity", "old": ["0", "n/a", "9999"], "new": 50.0}
    content = with_data(report, ledger=pd.DataFrame(cells).assign(reason="impossible"))
    chart = find_block(content, "most humid")
    assert {"As reported", "Repaired"} <= set(list_legend(chart))
    assert "Repaired in 3 hours" in chart.note
    assert max(max(trace["x"]) for trace in chart.figure["data"]) <= 100
    assert list_cells(find_block(content, "Repair changed")) == [
        ["Humidity", "Outside the possible range", "6 Mar 2023", "3"]
    ]
    assert set(REPAIR_MEANINGS) == set(PHRASES)


def test_holes_are_counted_and_listed(report):
    content = replace(report, counts=report.counts.drop([*range(30, 66), 100]))
    assert find_block(content, "no count for 37 of its 1,008 hours")
    assert list_cells(find_block(content, "longest hole"))[0] == ["7 Mar 2023, 06:00", "8 Mar 2023, 17:00", "36"]


def test_titles_state_what_the_data_shows(report):
    wet = report.data.weather["weather"].to_numpy()[: len(report.counts)] == 3
    assert find_block(
        replace(report, counts=report.counts.assign(count=np.where(wet, 30, 100))), "is 70% lower than in"
    )
    backtest = report.validation.backtest
    held = backtest["actual"].between(backtest["p10"], backtest["p90"]).mean()
    titles = [block.title for block in list_blocks(report, "Model")]
    assert f"The 80% interval held {held:.0%} of the counts" in titles
    assert "The model beats repeating last week in 2 of 2 folds" in titles
    assert "The most important input is “hour” (75%)" in titles


def test_a_closure_is_not_shown_as_low_demand(report):
    closed = report.counts["datetime"] >= "2023-04-10"
    counts = report.counts.assign(count=np.where(closed, 0, 5), flag=np.where(closed, "closed", ""))
    assert find_block(replace(report, counts=counts), "The count is always 5")


def strip_validation(content):
    validation = replace(
        content.validation, backtest=empty(Backtest), scores=empty(Scores), trials=empty(Trials), importance=None
    )
    return replace(content, counts=content.counts.head(240), scores=empty(Scores), validation=validation)


def blank_metrics(content):
    undefined = dict.fromkeys(["rmsle", "mape", "r2", "bias", "pinball", "below_p10", "above_p90"], np.nan)
    scores = content.scores.assign(**undefined)
    return replace(content, scores=scores, validation=replace(content.validation, scores=scores))


THIN_CONTENTS = {
    "no validation": strip_validation,
    "no validation and no forecast": lambda content: replace(strip_validation(content), flow="train", coming=None),
    "no weather": lambda content: with_data(content, weather=empty(Weather)),
    "undefined metrics": blank_metrics,
    "all counts flagged": lambda content: replace(content, counts=content.counts.assign(flag="excluded")),
    "one count": lambda content: replace(content, counts=content.counts.head(1)),
    "counts after the forecast": lambda content: replace(
        content, counts=content.counts.assign(datetime=content.counts["datetime"] + 400 * DAY)
    ),
    "one forecast step": lambda content: replace(
        content, coming=replace(content.coming, system=content.coming.system.head(1))
    ),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["report", "panel"])
@pytest.mark.parametrize("case", THIN_CONTENTS)
def test_thin_content_makes_a_clean_page(request, read, kind, case):
    page = read(render_forecast(THIN_CONTENTS[case](request.getfixturevalue(kind))))
    assert "figure" in page.tags
    assert not NOT_A_NUMBER.search(page.text)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("stations", [0, 1])
def test_nothing_but_zeros_makes_a_clean_page(make_report, read, stations):
    assert not NOT_A_NUMBER.search(read(render_forecast(make_report(stations=stations, rides=0))).text)


def test_stations_are_ranked_and_those_that_need_a_look_are_named(panel):
    counts = panel.counts
    late = counts["datetime"] >= "2023-04-08"
    counts = counts.assign(count=counts["count"].mask(late & (counts["station"] == "S001"), 0))
    rows = panel.coming.rows.assign(flag=np.where(panel.coming.rows["station"] == "S003", "new_station", ""))
    content = replace(
        panel, counts=counts[~(late & (counts["station"] == "S002"))], coming=replace(panel.coming, rows=rows)
    )
    places, finder, _, _, concerns = list_blocks(content, "Stations")
    assert finder.rows[0][0].station == rows.groupby("station")["count"].sum().idxmax()
    assert list_legend(places) == ["Station", "Needs a look"]
    assert {row[0]: row[1] for row in list_cells(concerns)} == {
        "Dock S001": "No rides in the last week",
        "Dock S002": "No counts in the last week",
        "Dock S003": "Forecast flagged “new station”",
    }


def test_a_counter_that_counts_again_is_not_called_dead(panel):
    times, station = panel.counts["datetime"], panel.counts["station"]
    dead = (times >= "2023-04-12") & ((station == "S001") | ((station == "S002") & (times < "2023-04-15")))
    content = replace(panel, counts=panel.counts.assign(flag=np.where(dead, "dead", "")))
    assert [row[:2] for row in list_cells(find_block(content, "with a look"))] == [["Dock S001", "Counter looks dead"]]


def test_the_weakest_station_is_not_just_the_busiest(panel):
    own = panel.scores[(panel.scores["by"] == "station") & (panel.scores["model"] == "auto")]
    quietest, scores = own["mean_actual"].idxmin(), panel.scores.copy()
    scores.loc[quietest, "mae"] = 0.99 * own["mae"].max()
    assert find_block(replace(panel, scores=scores), "gains least").rows[0][0].station == own["group"][quietest]


def test_stations_without_names_or_coordinates_keep_their_ids_and_get_no_map(panel):
    bare = panel.stations.assign(name=None, latitude=np.nan, longitude=np.nan)
    finder, _, worst = list_blocks(replace(panel, stations=bare), "Stations")
    assert {row[0] for row in list_cells(finder)} == {row[0] for row in list_cells(worst)} == set(bare["station"])


def test_users_text_stays_text(panel, read):
    lines = pd.DataFrame({"file": "<b>.csv", "line": [7, 8], "reason": "<i>", "text": ["<img src=x>", "x" * 10**6]})
    content = with_data(replace(panel, stations=panel.stations.assign(name=AWKWARD)), quarantine=lines)
    html = render_forecast(replace(content, attention=("<iframe>",)))
    page = read(html)
    assert not {"img", "b", "iframe"} & set(page.tags)
    assert "<script>alert" not in html
    assert set(AWKWARD) <= set(page.find("a"))
    assert "<img src=x>" in page.find("td")
    assert len(html) < 6e6


@pytest.mark.parametrize(("days", "stations"), [(730, 0), (21, 100)])
def test_the_report_stays_small(make_report, days, stations):
    assert len(render_forecast(make_report(days, stations)).encode()) < 6e6
