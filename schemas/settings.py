"""Settings, in groups: a function takes only the group that it needs, and a stage's cache key holds only that."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, NaiveDatetime, SecretStr, model_validator

from .remote import Destination, LocalPath, Remote, Source

RecipeName = Literal["auto", "forest", "forest-log"]
StudyRecipeName = Literal["auto", "tree"]
SearchMethod = Literal["grid", "random", "halving", "none"]
Params = dict[str, bool | int | float | str | None]
SOURCES = ("history", "weather", "status", "stations")  # The settings that take URLs and queries.


def _check_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except KeyError, ValueError, OSError:
        raise ValueError("not a time zone; give a name such as Europe/Berlin or UTC") from None
    return name


Zone = Annotated[str, AfterValidator(_check_zone)]


class SettingsGroup(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    def narrow[P: SettingsGroup](self, kind: type[P]) -> P:
        """Only those of these settings that belong to the group `kind`."""
        return kind.model_construct(**{name: getattr(self, name) for name in kind.model_fields})


class Period(SettingsGroup):
    """Local times from `start` up to, not including, `end`."""

    start: NaiveDatetime
    end: NaiveDatetime
    stations: tuple[str, ...] = Field(default=(), description="The stations concerned; all of them if empty.")

    @model_validator(mode="after")
    def _check_order(self) -> Period:
        if self.end <= self.start:
            start = datetime.isoformat(self.start)
            raise ValueError(f"`end` must come after `start`, which is {start}. A whole day ends on the next date")
        return self


class Event(Period):
    """One time that an event is on. Entries with the same name are the same event."""

    name: str = Field(min_length=1)
    factor: float | None = Field(
        default=None, gt=0, le=100, description="The rides expected with it, over those without. Unset: as in its past."
    )


class InputSettings(SettingsGroup):
    """How to read the user's files."""

    timezone: Zone | None = Field(default=None, description="The zone of the system, such as Europe/Berlin.")
    weather_timezone: Zone | None = Field(
        default=None, description="The zone of a weather file's times, if it does not say."
    )
    columns: dict[str, str] = Field(
        default={}, description="The column that plays each role, where its header does not tell."
    )
    units: dict[str, str] = Field(
        default={}, description="The unit of each weather column, where its header does not tell."
    )
    inputs: tuple[str, ...] = Field(default=(), description="Your own columns to learn from, such as an event.")
    day_first: bool | None = Field(
        default=None, description="Whether 01/02/2024 is 1 February, where the file does not tell."
    )
    encoding: str | None = Field(default=None, description="The encoding of text files, if the chosen one is wrong.")
    date_format: str | None = Field(
        default=None, description="The format of times that are not recognised, as strptime's."
    )
    only: dict[str, str] = Field(default={}, description="Use only the rows in which a column has this value.")
    absent_rows: Literal["zero", "unknown"] | None = Field(
        default=None, description="What an hour without a row means. Unset: the table shows it."
    )


class ServiceSettings(SettingsGroup):
    """Where to ask for weather. Nothing is asked without coordinates."""

    latitude: float | None = Field(
        default=None, ge=-90, le=90, description="With `longitude`, take weather from Open-Meteo."
    )
    longitude: float | None = Field(
        default=None, ge=-180, le=180, description="With `latitude`, take weather from Open-Meteo."
    )
    weather_archive_url: str = Field(
        default="https://archive-api.open-meteo.com/v1/archive", description="The service for past weather."
    )
    weather_forecast_url: str = Field(
        default="https://api.open-meteo.com/v1/forecast", description="The service for recent and coming weather."
    )
    weather_previous_runs_url: str = Field(
        default="https://previous-runs-api.open-meteo.com/v1/forecast", description="The service for past forecasts."
    )
    weather_api_key: SecretStr | None = Field(default=None, description="The key of a commercial Open-Meteo plan.")


class FeedSettings(SettingsGroup):
    gbfs_url: SecretStr | None = Field(
        default=None, description="The gbfs.json of a live feed, which gives the stations and their status."
    )
    gbfs_minutes: float = Field(default=5, gt=0, description="How often `bikecast serve` collects the status.")


class StatusSettings(FeedSettings, InputSettings):
    """How to get the stations' status, from files or the feed."""


class WeatherSettings(ServiceSettings, InputSettings):
    """How to get weather, from files or the service."""


class CalendarSettings(SettingsGroup):
    country: str | None = Field(default=None, description="Whose holidays to use where the file has none: US, DE-BW.")


class EventSettings(SettingsGroup):
    events: tuple[Event, ...] = Field(
        default=(), description="Past and coming events, such as a festival. Each one's effect is learnt or stated."
    )


class PeriodSettings(EventSettings):
    exclude: tuple[Period, ...] = Field(
        default=(), description="Periods not to learn from, such as a strike or an outage."
    )
    closures: tuple[Period, ...] = Field(
        default=(), description="Past or planned closures: not learnt, forecast as zero."
    )


class ModelSettings(EventSettings):
    recipe: RecipeName = Field(default="auto", description="The model: auto, or the references forest and forest-log.")
    search: SearchMethod | None = Field(
        default=None, description="How to tune: grid, random, halving or none. Unset: by recipe."
    )
    params: Params = Field(default={}, description="The model's settings to start from, or to use with no search.")
    horizon: int = Field(default=168, ge=1, le=24 * 366, description="The hours to forecast.")


class BacktestSettings(SettingsGroup):
    origins: int = Field(default=12, ge=1, description="How many past forecasts a backtest replays.")
    step_days: int = Field(default=8, ge=1, description="The days between a backtest's origins.")
    gap_days: int = Field(default=0, ge=0, description="The days by which counts arrive late in a backtest.")


class StudySettings(SettingsGroup):
    target: str
    zero_is_missing: tuple[str, ...] = ()
    recipe: StudyRecipeName = "auto"
    search: SearchMethod | None = None
    params: Params = {}
    rounds: int = Field(
        default=1, ge=1, le=10, description="Rounds of random search, each narrowed around the best trials."
    )


class OperationSettings(SettingsGroup):
    name: str | None = Field(default=None, description="The system's name on its pages. Unset: its first file's.")
    alert_urls: tuple[SecretStr, ...] = Field(default=(), description="Where alerts go: webhook, Slack or e-mail URLs.")
    keep_runs: int = Field(default=30, ge=1, description="How many runs keep their logs, tables and report.")
    keep_models: int = Field(default=8, ge=2, description="How many model versions are kept.")
    timeout_minutes: float = Field(default=120, gt=0, description="How long one stage may take.")
    dask_scheduler: str | None = Field(default=None, description="The address of a Dask scheduler to send work to.")
    port: int = Field(default=4200, ge=1, le=65535, description="The port on which `bikecast serve` listens.")


class TrainingSettings(ModelSettings, PeriodSettings, CalendarSettings, InputSettings):
    """What a model version keeps of the settings. It holds no secret and no path."""


class ReplaySettings(BacktestSettings, TrainingSettings, WeatherSettings):
    """What decides a backtest's origins, and the weather and calendar that each of them has."""


class ForecasterSettings(ReplaySettings):
    """The settings that need no workspace and no server. `bikecast.api.Forecaster` takes these."""

    expected_delay_days: float = Field(
        default=7, ge=0, description="How old the newest count may be before it is stale."
    )
    previous_runs: bool = Field(default=False, description="Backtest on Open-Meteo's past forecasts of the weather.")
    workers: int | None = Field(default=None, ge=1, description="How many cores to use. Unset: all.")


class Settings(OperationSettings, StatusSettings, ForecasterSettings):
    """All that `bikecast.toml` may hold."""

    history: tuple[Source, ...] = Field(default=(), description="Files, folders, globs or URLs of counts or trips.")
    weather: tuple[Source, ...] = Field(
        default=(), description="Files, folders, globs or URLs of past and coming weather."
    )
    weather_forecasts: tuple[LocalPath, ...] = Field(
        default=(), description="Files, folders or globs of past weather forecasts, for a backtest."
    )
    stations: Source | None = Field(
        default=None, description="A table of stations: names, places, capacities, older ids."
    )
    status: tuple[Source, ...] = Field(
        default=(), description="Files, folders, globs or URLs of the bikes at each station."
    )
    future: LocalPath | None = Field(default=None, description="A file whose rows are the hours to forecast.")
    destinations: tuple[Destination, ...] = Field(
        default=(), description="Where each published forecast also goes: folders, buckets or databases."
    )
    workspace: Path = Field(
        default=Path("bikecast-workspace"), description="The folder for models, forecasts and runs."
    )


class SourceCopy(SettingsGroup):
    source: Remote
    path: Path  # A file or a folder, alone in its own folder in the workspace.


class FetchSettings(SettingsGroup):
    copies: tuple[SourceCopy, ...] = ()
    timeout_minutes: float = OperationSettings().timeout_minutes


class LocalSettings(Settings, FetchSettings):
    """A run's settings, in which each URL and query has become the path of its copy."""

    history: tuple[Path, ...] = ()  # pyright: ignore[reportIncompatibleVariableOverride]
    weather: tuple[Path, ...] = ()  # pyright: ignore[reportIncompatibleVariableOverride]
    status: tuple[Path, ...] = ()  # pyright: ignore[reportIncompatibleVariableOverride]
    stations: Path | None = None  # pyright: ignore[reportIncompatibleVariableOverride]
