from ..forecasting.features import build_features, list_readings
from ..runtime.run import current_run
from ..runtime.stage import stage
from ..schemas.settings import CalendarSettings
from ..schemas.tables import Features, Weather
from ..schemas.times import align
from ..store.files import Table
from .shared.results import Featured, Span


@stage("features")
def make_features(weather: Table[Weather], span: Span, calendar: CalendarSettings) -> Featured:
    """Code the calendar, and lay the weather beside it."""
    run = current_run()
    first, last, first_month = (align(time, span.zone) for time in (span.first, span.last, span.first_month))
    features = build_features(run.shelf.read(weather), first, last, span.daily, calendar, first_month)
    holidays = features.loc[features["holiday"] == 1, ["year", "month", "day"]].drop_duplicates()
    run.log(
        f"calendar from {first:%Y-%m-%d} to {last:%Y-%m-%d}, with {len(holidays)} holidays"
        + ("" if len(holidays) or calendar.country else " (--country adds a country's)"),
        f"weather and other inputs: {', '.join(list_readings(features)) or 'none'}",
    )
    return Featured(run.shelf.write("features", features, Features))
