from datetime import datetime, timedelta

from bikecast.forecasting.monitoring.findings import list_findings
from bikecast.schemas.records import DataCheck, Span

END = datetime(2024, 5, 6)
HISTORY = Span(END - timedelta(days=30), END, "Europe/Berlin", False)


def test_sound_and_timely_counts_need_nobody():
    assert list_findings(HISTORY, END + timedelta(days=7), 7, DataCheck(True, "fine"), None) == ()


def test_each_fault_has_its_kind_and_flag():
    findings = list_findings(HISTORY, END + timedelta(days=9), 7, DataCheck(False, "shuffled"), "Far off.")
    assert [(each.kind, each.flag) for each in findings] == [
        ("live_error", None),
        ("suspect_data", "suspect_data"),
        ("stale", "stale"),
    ]
    assert "9 days before" in findings[-1].text
