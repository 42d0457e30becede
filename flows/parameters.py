"""The flows' parameters, as the run form in Prefect's UI shows them. One that is left empty comes from the settings."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from ..schemas import settings

HistoryFiles = Annotated[list[Path] | None, Field(description="Files, folders or globs of counts or trips.")]
FutureFile = Annotated[
    Path | None, Field(description="A file whose rows are the hours to forecast, with their weather.")
]
RecipeChoice = Annotated[settings.RecipeName | None, Field(description="The model: auto, or a reference forest.")]
SearchChoice = Annotated[settings.SearchMethod | None, Field(description="How to tune the model's settings.")]
AsOf = Annotated[str | None, Field(description="`now`, or a time such as 2024-05-06T07:00. Later counts are not used.")]
Horizon = Annotated[int | None, Field(description="The hours to forecast.")]
Publish = Annotated[bool, Field(description="Off: a trial, which leaves the champion and the published forecast.")]
Force = Annotated[bool, Field(description="Promote the model whatever the gate says.")]
Out = Annotated[Path | None, Field(description="A .csv or .parquet file for the run's main table.")]
Format = Annotated[Literal["kaggle"] | None, Field(description="`kaggle` writes datetime,count to `out`.")]
Config = Annotated[Path | None, Field(description="The settings file. Empty: bikecast.toml, if there is one.")]
Overrides = Annotated[dict[str, Any] | None, Field(description="Any other settings, for this run only.")]
Origins = Annotated[int | None, Field(description="How many past forecasts to replay.")]
StepDays = Annotated[int | None, Field(description="The days between origins.")]
GapDays = Annotated[int | None, Field(description="The days by which counts arrive late.")]
WeatherForecasts = Annotated[
    list[Path] | None, Field(description="Files of past weather forecasts, with a column `issued`, to replay on.")
]
PreviousRuns = Annotated[bool | None, Field(description="Replay on Open-Meteo's past forecasts of the weather.")]
Accept = Annotated[
    str | None, Field(description="The id of a finding whose held counts are right, to learn from them.")
]
Scenario = Annotated[
    Path | None, Field(description="Weather or inputs to lay over the real ones. Nothing is published.")
]
