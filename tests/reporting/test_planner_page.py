import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bikecast.reporting.moves import show_plan
from bikecast.reporting.pages import render_planner
from bikecast.reporting.planner_page import compose_planner_page
from bikecast.reporting.wording import UNDEFINED, name_system

pytestmark = pytest.mark.filterwarnings("error")


def list_sections(content):
    return {section.title: section for section in compose_planner_page(content).sections}


def list_cells(table):
    return [[cell.text for cell in row] for row in table.rows]


def list_kinds(content):
    places = list_sections(content)["Stations"].blocks[0]
    return {trace["name"]: sorted(trace["customdata"]) for trace in places.figure["data"]}


def test_the_moves_are_listed_by_what_they_save(make_planner):
    content = make_planner(6)
    take, bring = list_sections(content)["Moves"].blocks
    assert (take.title, bring.title) == ("Take 12 bikes from 2 stations", "Bring 12 bikes to 2 stations")
    best = content.plan[content.plan["move"] > 0].nlargest(1, "saved").iloc[0]
    assert list_cells(bring)[0] == [f"Dock {best['station']}", "6", "10", "Empty", f"{best['saved']:.2f}"]
    assert {fact.label: fact.value for fact in compose_planner_page(content).facts}["Bikes to move"] == "12"


def test_a_station_without_a_status_or_a_capacity_is_not_told_to_stay_as_it_is(make_planner):
    content = make_planner(6)
    plan = content.plan[:5].copy()
    plan.loc[4, ["bikes", "move", "lost_as_is", "saved"]] = None
    content = replace(content, plan=plan)
    assert list_kinds(content) == {
        "Bring bikes": ["S000", "S003"],
        "Leave as it is": ["S001"],
        "Take bikes": ["S002"],
        "No recent status": ["S004"],
        "No capacity known": ["S005"],
    }
    assert "for lack of a recent status: 1 station" in list_sections(content)["Moves"].lead


def list_summaries(content):
    return {each["id"]: each["summary"] for each in list_sections(content)["Stations"].blocks[-1].data["stations"]}


@pytest.mark.parametrize(("known", "title"), [("status", "Moves"), ("capacity", "Targets")])
def test_a_closed_or_silent_station_gets_a_reason_and_no_advice(make_planner, known, title):
    content = make_planner(6, known=known)
    content = replace(content, plan=content.plan.assign(flag=["new_station", "closed", "", "", "dead_feed", ""]))
    kinds, summaries, section = list_kinds(content), list_summaries(content), list_sections(content)[title]
    assert (kinds["Closed"], kinds["No rides lately"]) == (["S001"], ["S004"])
    assert summaries["S001"].startswith("There is no advice, since it is closed.")
    assert summaries["S004"].startswith("There is no advice, since it has had no rides lately.")
    assert "The station is new" in summaries["S000"]
    assert section.lead.endswith("as closed: 1 station. Left out, for lack of recent rides: 1 station.")
    assert {row[0].station for table in section.blocks for row in table.rows} == {"S000", "S002", "S003", "S005"}


def test_a_station_that_is_out_of_service_is_not_told_to_stay_as_it_is(make_planner):
    content = make_planner(3)
    content = replace(content, plan=content.plan.assign(flag=["", "out_of_service", ""]))
    assert list_kinds(content)["Out of service"] == ["S001"]
    assert list_summaries(content)["S001"].startswith("There is no advice, since it reports that it does not rent")


def test_a_plan_of_closed_stations_makes_a_page(make_planner, read):
    content = make_planner(2)
    plan = content.plan.assign(flag="closed", move=0)
    assert "as closed: 2 stations" in read(render_planner(replace(content, plan=plan))).text


def test_a_station_that_is_empty_already_says_so(make_planner):
    content = make_planner(3)
    plan = content.plan.copy()
    plan.loc[0, ["bikes", "empty_at", "full_at"]] = 0, content.start, content.start + pd.Timedelta(hours=16)
    content = replace(content, plan=plan)
    summaries = list_summaries(content)
    assert summaries["S000"].endswith("as good. It is empty now, and if left it is likely full from Mon 16:00.")
    assert summaries["S002"].endswith("as good. If left, it is likely full from Mon 08:00.")
    assert list_sections(content)["Moves"].blocks[1].rows[0][3].aside == "now"


def test_each_event_is_named_with_its_hours_and_its_effect(make_planner):
    content = make_planner(0, known="nothing")
    steps = content.coming.system[["datetime"]].assign(factor=1.0)
    fair = steps.assign(driver="Fair")
    fair.loc[[34, 35], "factor"] = 1.1, 1.35
    coming = replace(content.coming, events=pd.concat([fair, steps.assign(driver="Race")]))
    assert list_cells(compose_planner_page(replace(content, coming=coming)).opening[-1]) == [
        ["Fair", "Tue 7 Mar 10:00 to Tue 7 Mar 12:00", "35% more"],
        ["Race", UNDEFINED, "No change"],
    ]


def test_the_heading_is_never_the_name_of_a_copy():
    assert name_system(None, ["history-query.parquet", "stations.csv"]) == name_system(None, ["2-history"]) == ""
    assert name_system(None, ["history.csv"]) == "history.csv"
    assert name_system("Oslo", ["history-query.parquet"]) == "Oslo"


def test_without_a_status_the_list_has_the_targets(make_planner):
    content = make_planner(3, known="capacity")
    [targets] = list_sections(content)["Targets"].blocks
    assert sorted(list_cells(targets))[0] == ["Dock S000", "16", "14 – 18", "20"]
    assert list_kinds(content) == {"Start fuller": ["S000"], "Half full will do": ["S001"], "Start emptier": ["S002"]}


def test_without_a_plan_the_map_has_the_first_days_net_flow(make_planner):
    content = make_planner(3, known="arrivals")
    rows = content.coming.rows.assign(net=np.resize([-0.5, 0.01, 0.5], len(content.coming.rows)))
    kinds = list_kinds(replace(content, coming=replace(content.coming, rows=rows)))
    assert kinds == {"Loses bikes": ["S000"], "About even": ["S001"], "Gains bikes": ["S002"]}


def test_stations_without_coordinates_are_still_found(make_planner):
    content = make_planner(3)
    some = content.stations.assign(latitude=[52, np.nan, 0], longitude=[13, np.nan, 0])
    assert "It lacks 2 stations" in list_sections(replace(content, stations=some))["Stations"].blocks[0].note
    finder, _ = list_sections(replace(content, stations=content.stations[:0]))["Stations"].blocks
    assert sorted(row[0] for row in list_cells(finder)) == ["S000", "S001", "S002"]


@pytest.mark.parametrize("options", [{}, {"daily": True}, {"rides": 0}, {"days": 40, "zone": "Europe/Berlin"}])
@pytest.mark.parametrize(("stations", "known"), [(0, "nothing"), (0, "arrivals"), (1, "nothing"), (3, "status")])
def test_any_forecast_makes_a_clean_page(make_planner, read, stations, known, options):
    content = replace(make_planner(stations, known=known, **options), attention=("Check <b>the feed</b>.",))
    page = read(render_planner(content))
    assert page.find("span")[0] == "Springfield Bikes"
    assert "Check <b>the feed</b>." in page.find("li")
    assert not re.search(r"\b(nan|inf|none|nat|na)\b", page.text, re.IGNORECASE)


@pytest.mark.parametrize(("stations", "days", "limit"), [(100, 60, 6e6), (2000, 8, 15e6)])
def test_the_page_stays_small_and_has_every_id_as_text(make_planner, stations, days, limit):
    content = make_planner(stations, days, rides=10.0)
    html = render_planner(content)
    assert len(html.encode()) < limit
    assert set(re.findall(r">(S\d+)<", html)) == set(content.stations["station"])
    assert f"Of the forecast&#39;s {24 * days:,} hours, this page has 6 Mar to" in html


def test_a_short_list_prints_whole_and_a_long_one_fills_one_sheet(make_planner):
    def count_printed(stations):
        tables = list_sections(make_planner(stations, days=1))["Moves"].blocks
        return [min(table.printed, len(table.rows)) for table in tables]

    assert (count_printed(120), count_printed(300)) == ([40, 40], [50, 50])


def test_a_long_id_is_printed_where_two_stations_share_a_name(make_planner):
    content = make_planner(3, known="capacity")
    plan = content.plan.assign(station=content.plan["station"] * 9)
    names = pd.Series(["Pier", "Pier", "Park"], plan["station"])
    [targets] = show_plan(plan.assign(flag=""), names, content.start).blocks
    assert [row[0].prints_aside for row in targets.rows] == [True, True, False]


def test_the_times_of_a_plan_are_local(make_planner):
    section = list_sections(make_planner(3, zone="Asia/Seoul"))["Moves"]
    assert section.blocks[0].rows[0][3].aside == "Mon 08:00"
    assert pd.Timestamp(section.expiry.time) == pd.Timestamp("2023-03-07", tz="Asia/Seoul")
