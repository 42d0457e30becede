from datetime import datetime

from ..forecasting.features.table import build_features, list_readings
from ..forecasting.features.workdays import choose_region
from ..runtime.stage import current_task, stage
from ..schemas.records import Span
from ..schemas.settings import CalendarSettings
from ..schemas.tables import Features, Weather
from ..store.files import Table


@stage("features", outputs=("features",))
def make_features(
    weather: Table[Weather], span: Span, calendar: CalendarSettings, trained_from: datetime | None = None
) -> Table[Features]:
    """Code the calendar, and lay the weather beside it."""
    task = current_task()
    features = build_features(task.tables.read(weather), span, calendar, trained_from)
    holidays = features.loc[features["holiday"] == 1, ["year", "month", "day"]].drop_duplicates()
    source = f" of {choose_region(calendar.country)}" if calendar.country else " (--country adds some)" * holidays.empty
    task.log(f"calendar from {span.start:%Y-%m-%d} up to {span.end:%Y-%m-%d}, with {len(holidays)} holidays{source}")
    task.log(f"weather and other inputs: {', '.join(list_readings(features)) or 'none'}")
    return task.tables.write("features", features, Features)
