from datetime import datetime, timedelta

from bikecast.forecasting.monitoring.findings import MENDS, describe_doubts, describe_unknown_stations, list_findings
from bikecast.runtime.findings import list_alerts, word_for_ui
from bikecast.schemas.findings import Doubt, describe_refusal
from bikecast.schemas.records import Span
from bikecast.schemas.settings import Event, Period, PeriodSettings
from bikecast.store.findings import OpenFindings

END = datetime(2024, 5, 6)
HISTORY = Span(END - timedelta(days=30), END, "Europe/Berlin", False)
WEEK = (Period(start=END - timedelta(days=7), end=END),)


def doubt(kind, **changes):
    return Doubt(**{"id": f"{kind}-1", "kind": kind, "seen": "In a.csv.", "periods": WEEK, "held": True} | changes)


def test_timely_counts_and_a_doubt_that_sound_counts_have_followed_need_nobody():
    assert list_findings(HISTORY, END + timedelta(days=7), 7, None) == ()
    assert describe_doubts([doubt("level", open=False)]) == ()


def test_each_fault_has_its_kind_and_flag():
    findings = list_findings(HISTORY, END + timedelta(days=9), 7, "Far off.")
    assert [(each.kind, each.flag) for each in findings] == [("live_error", None), ("stale", "stale")]
    assert "9 days before" in findings[-1].text


def test_no_mend_in_the_ui_names_an_option_or_the_accept_command():
    findings = [*describe_doubts([doubt(kind) for kind in MENDS]), describe_refusal(2, "it is worse")]
    assert not [text for each in findings if " --" in (text := word_for_ui(each.text)) or "bikecast accept" in text]


def test_the_doubts_of_one_run_make_one_alert_and_known_ones_make_none():
    stale = list_findings(HISTORY, END + timedelta(days=9), 7, None)
    found = OpenFindings(by_topic={"data": describe_doubts([doubt("stuck"), doubt("clock")]), "forecast": stale})
    alerts = list_alerts(OpenFindings(), found, "run", refused=False)
    assert {alert.kind: alert.body.count("a.csv") for alert in alerts} == {"held": 2, "stale": 0}
    assert list_alerts(found, found, "next", refused=False) == []


def test_a_coming_event_at_an_unknown_station_needs_a_person():
    fair = Event(name="Fair", start="2024-05-06", end="2024-05-07", stations=["7", "12"])
    [finding] = describe_unknown_stations(PeriodSettings(events=[fair]), {"007", "12"}, fair.start)
    assert finding.seen.endswith("the event Fair from 2024-05-06 names 7.")
    assert not describe_unknown_stations(PeriodSettings(events=[fair]), {"007", "12"}, fair.end)
