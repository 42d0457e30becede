"""What needs a person after a forecast, and the flag that it gives to the forecast's rows."""

from datetime import datetime

from ...schemas.columns import ForecastFlag
from ...schemas.records import DataCheck, Finding, Span
from ...schemas.times import DAY, align


def list_findings(
    history: Span, origin: datetime, expected_delay_days: float, check: DataCheck | None, alarm: str | None
) -> tuple[Finding, ...]:
    """A finding each for an `alarm` on live errors, a failed `check` of new counts, and counts that are too old."""
    findings = [Finding(kind="live_error", text=alarm)] if alarm else []
    if check and not check.sound:
        text = f"The forecast does not follow the newest counts: {check.reason}."
        findings.append(Finding(kind="suspect_data", text=text, flag=ForecastFlag.SUSPECT_DATA))
    delay_days = (align(origin, history.zone) - align(history.end, history.zone)) / DAY
    if delay_days > expected_delay_days:
        text = (
            f"The data is stale: the counts end at {history.end:%Y-%m-%d %H:%M}, {delay_days:,.0f} days before "
            f"the forecast starts, and `expected_delay_days` is {expected_delay_days:g}."
        )
        findings.append(Finding(kind="stale", text=text, flag=ForecastFlag.STALE))
    return tuple(findings)
