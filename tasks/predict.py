import pandas as pd

from ..forecasting.features import DERIVED
from ..forecasting.live import stretch_intervals
from ..runtime.run import current_run
from ..runtime.stage import stage
from ..schemas.columns import ForecastFlag
from ..schemas.tables import Features, Forecast, Prediction, Request, Stations, Target, Weather
from ..store.estimators import load_estimator
from ..store.files import Stored, Table
from .shared.checking import name_stations
from .shared.results import Predicted


@stage("predict")
def predict(
    model: Stored,
    features: Table[Features],
    target: Table[Target],
    request: Table[Request],
    stations: Table[Stations],
    stretch: float,
    flags: tuple[ForecastFlag, ...],
) -> Predicted:
    """Take the level from the newest counts, and forecast each row of the request. Every row gets `flags`."""
    run = current_run()
    shelf, inputs = run.shelf, run.shelf.read(features)
    estimator = load_estimator(run.workspace.locate(model)).refresh(inputs, shelf.read(target))
    outlook = estimator.outlook(inputs, shelf.read(request))
    rows, system, daily = (
        _add_flags(stretch_intervals(table, stretch), flags) for table in (outlook.rows, outlook.system, outlook.daily)
    )
    rows = name_stations(rows, shelf.read(stations))
    run.log(f"{len(rows):,} rows, with {rows['count'].sum():,.0f} rides expected")
    if stretch != 1:
        run.log(f"live errors set the intervals to {stretch:.2f} times the model's own width")
    for reasons, size in rows.loc[rows["flag"] != "", "flag"].value_counts().items():
        run.log(f"{size:,} rows are flagged {reasons}")

    used = inputs[inputs["datetime"].isin(system["datetime"])].drop(columns=list(DERIVED), errors="ignore")
    used = used.astype(dict.fromkeys(used.columns.drop(["datetime", "site"], errors="ignore"), float))
    return Predicted(
        forecast=shelf.write("forecast", rows.drop(columns="geometric"), Forecast),
        daily=shelf.write("daily", daily, Forecast),
        system=shelf.write("system", system, Forecast) if "station" in rows else None,
        forecast_weather=shelf.write("forecast_weather", used, Weather),
        prediction=shelf.write("prediction", rows, Prediction),
    )


def _add_flags(table: pd.DataFrame, flags: tuple[ForecastFlag, ...]) -> pd.DataFrame:
    if not flags:
        return table
    return table.assign(flag=(table["flag"] + ";" + ";".join(flags)).str.lstrip(";"))
