from datetime import datetime

from ..forecasting.outputs import make_forecast, select_weather_used
from ..forecasting.reasons import explain_days
from ..runtime.stage import current_task, stage
from ..schemas.findings import Finding
from ..schemas.settings import PeriodSettings
from ..schemas.tables import Drivers, Features, FirstDays, Forecast, Request, Stations, Submission, Target, Weather
from ..store.estimators import load_estimator
from ..store.files import Stored, Table
from ..store.results import Predicted

OUTPUTS = ("forecast", "system", "daily", "weekly", "monthly", "station_daily", "drivers", "forecast_weather")


@stage("predict", outputs=OUTPUTS)
def predict(
    model: Stored,
    features: Table[Features],
    target: Table[Target],
    request: Table[Request],
    plan_start: datetime,
    stations: Table[Stations],
    findings: tuple[Finding, ...],
    interval_scale: float,
    shut: tuple[str, ...],
    settings: PeriodSettings,
) -> Predicted:
    """Take the level from the newest counts, and forecast each row of the request."""
    task = current_task()
    tables, inputs = task.tables, task.tables.read(features)
    estimator, counts = load_estimator(tables.workspace.locate(model)), tables.read(target)
    wanted, names = tables.read(request), tables.read(stations)
    outlook = make_forecast(
        estimator, inputs, counts, wanted, names, findings, interval_scale, shut, settings, plan_start
    )
    rows = outlook.rows
    task.log(f"{len(rows):,} rows, with {rows['count'].sum():,.0f} rides expected")
    if "arrivals" in rows:
        task.log(f"{rows['arrivals'].sum():,.0f} arrivals expected")
        if outlook.first_day is None and "capacity" in names:
            task.log("there is no plan, since that needs counts by the hour")
    elif "arrivals" in counts:
        task.warn("arrivals are not forecast: too few of the last two weeks' counts have them")
    if interval_scale != 1:
        task.log(f"live errors set the intervals to {interval_scale:.2f} times the model's own width")
    for reasons, size in rows.loc[rows["flag"] != "", "flag"].value_counts().items():
        task.log(f"{size:,} rows are flagged {reasons}")
    submission = rows.filter(["datetime", "station"]).assign(count=rows["geometric"])
    return Predicted(
        forecast=tables.write("forecast", rows.drop(columns="geometric"), Forecast),
        daily=tables.write("daily", outlook.daily, Forecast),
        system=tables.write("system", outlook.system, Forecast) if "station" in rows else None,
        weekly=tables.write("weekly", outlook.weekly, Forecast),
        monthly=tables.write("monthly", outlook.monthly, Forecast),
        station_daily=tables.write("station_daily", outlook.station_daily, Forecast) if "station" in rows else None,
        drivers=tables.write("drivers", outlook.drivers, Drivers),
        reasons=explain_days(outlook.drivers, inputs),
        forecast_weather=tables.write("forecast_weather", select_weather_used(inputs, outlook), Weather),
        submission=tables.write("submission", submission, Submission),
        first_day=None if outlook.first_day is None else tables.write("first_day", outlook.first_day, FirstDays),
    )
