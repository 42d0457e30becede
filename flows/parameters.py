"""The flows' parameters, as the run form in Prefect's UI shows them. One that is left empty comes from the settings."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, WithJsonSchema
from pydantic.json_schema import SkipJsonSchema

from ..schemas import settings

Empty = SkipJsonSchema[None]  # Where the form knows of None, it shows that in place of the input.
# The settings check these. As a Path, a URL would lose one of its two slashes.
Sources = Annotated[list[Any], WithJsonSchema({"type": "array", "items": {"type": "string"}})]


def _describe(name: str, text: str | None = None) -> Any:
    """A default stands in words. The form would send one that is filled in, and so overrule the settings file."""
    field = settings.Settings.model_fields[name]
    default = "off" if field.default is False else field.default
    fallback = "" if default in (None, ()) else f", or else {default}"
    return Field(description=f"{text or field.description} Default: as in bikecast.toml{fallback}.")


HistoryFiles = Annotated[Sources | Empty, _describe("history")]
FutureFile = Annotated[Path | Empty, _describe("future")]
RecipeChoice = Annotated[settings.RecipeName | Empty, _describe("recipe")]
SearchChoice = Annotated[settings.SearchMethod | Empty, _describe("search", "How to tune the model's settings.")]
Horizon = Annotated[int | Empty, _describe("horizon")]
Origins = Annotated[int | Empty, _describe("origins")]
StepDays = Annotated[int | Empty, _describe("step_days")]
GapDays = Annotated[int | Empty, _describe("gap_days")]
WeatherForecasts = Annotated[Sources | Empty, _describe("weather_forecasts")]
PreviousRuns = Annotated[bool | Empty, _describe("previous_runs")]

AsOf = Annotated[
    str | Empty,
    Field(description="`now`, or a time such as 2024-05-06T07:00. Later counts are not used. Default: their end."),
]
Publish = Annotated[bool, Field(description="Off: a trial, which leaves the champion and the published forecast.")]
Force = Annotated[bool, Field(description="Promote the model whatever the gate says.")]
Out = Annotated[Path | Empty, Field(description="A file for a copy of the run's main table. Default: no copy.")]
Format = Annotated[
    Literal["kaggle"] | Empty, Field(description="`kaggle` writes datetime,count to `out`. Default: all columns.")
]
Config = Annotated[Path | Empty, Field(description="The settings file. Default: bikecast.toml, if there is one.")]
Overrides = Annotated[
    dict[str, Any] | Empty,
    Field(description='Any other settings, for this run only, such as {"country": "US"}. Default: no others.'),
]
Accept = Annotated[
    str | Empty,
    Field(description="The id of a finding whose held counts are right, to learn from them. Default: they stay held."),
]
Scenario = Annotated[
    Path | Empty,
    Field(description="Weather or inputs to lay over the real ones. Nothing is published. Default: the real ones."),
]
