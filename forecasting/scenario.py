"""What-ifs: other weather or inputs laid over the Features of the hours to forecast."""

import pandas as pd

from ..schemas.columns import WEATHER, WEATHER_LEAD
from ..schemas.errors import InputError
from .features.table import list_readings


def check_scenario(scenario: pd.DataFrame, unreadable: pd.DataFrame, name: str) -> None:
    """A scenario is typed by hand and is not repaired, so a slip in it is an error."""
    for cell in unreadable.head(1).itertuples():
        raise InputError(f"{name}, column `{cell.column}`: '{cell.old}' is not a number.")
    for column in scenario.columns.intersection(list(WEATHER)):
        known, values = WEATHER[column], scenario[column].dropna()
        if not (possible := values.between(known.lowest, known.highest)).all():
            day = scenario.loc[values.index[~possible], "datetime"].iloc[0]
            raise InputError(f"{name}, column `{column}`: its value for {day:%Y-%m-%d} is impossible in {known.unit}.")


def lay_scenario(
    features: pd.DataFrame, scenario: pd.DataFrame, request: pd.DataFrame, name: str
) -> tuple[pd.DataFrame, str]:
    """Each known cell of a Weather table replaces that of every site, and is taken as it is. The past stays."""
    given = scenario.drop(columns="site", errors="ignore").groupby("datetime").mean().dropna(axis=1, how="all")
    steps = len(given.dropna(how="all"))
    given = given[given.index.isin(request["datetime"].unique())].dropna(how="all")
    if given.empty:
        first, last = request["datetime"].agg(["min", "max"])
        raise InputError(f"{name} has no value for the forecast, which runs from {first:%Y-%m-%d} to {last:%Y-%m-%d}.")
    readings = list_readings(features)
    if unknown := given.columns.difference(readings).tolist():
        known = ", ".join(readings) or "no weather and no input"
        raise InputError(f"{name}: the model has not learnt the effect of `{unknown[0]}`. Its history has {known}.")
    laid = given.reindex(features["datetime"]).set_axis(features.index)
    if WEATHER_LEAD in features:  # Or a what-if would be doubted like the forecast that it replaces.
        imagined = laid.filter(list(WEATHER)).notna().any(axis=1)
        features = features.assign(**{WEATHER_LEAD: features[WEATHER_LEAD].mask(imagined)})
    outside = f"; {steps - len(given):,} more lie outside the forecast, and are not used" * (steps > len(given))
    note = f"{name} sets {', '.join(given.columns)} in {len(given):,} steps{outside}"
    return features.assign(**{str(column): laid[column].fillna(features[column]) for column in laid}), note


def compare_days(as_is: pd.DataFrame, scenario: pd.DataFrame) -> list[str]:
    """A line for each day of two daily Forecasts that differs, and one for their sum."""
    names = [*as_is["datetime"].dt.strftime("%a %d %b"), "In all"]
    before, after = ([*table["count"], table["count"].sum()] for table in (as_is, scenario))
    return [
        f"{name}: {new:,.0f} rides in the scenario, against {old:,.0f} ({new / max(old, 1e-9) - 1:+.0%})"
        for name, old, new in zip(names, before, after, strict=True)
        if abs(new - old) > 0.005 * old or name == names[-1]
    ]
