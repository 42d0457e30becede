"""A flow's parameters, checked before any work is done."""

from datetime import datetime
from pathlib import Path

from ...forecasting.requests import floor_to_step
from ...schemas.errors import InputError
from ...schemas.settings import Settings, TrainingSettings
from ...schemas.times import align
from ...sources import example
from ...store.models import History

# How the champion's files were read is how their successors must be read, unless the user says otherwise.
INHERITED = ("timezone", "weather_timezone", "country", "columns", "units", "inputs", "day_first")


def resolve_time(as_of: datetime | str | None) -> datetime | None:
    """`now` is this machine's clock, with its offset."""
    if not isinstance(as_of, str):
        return as_of
    try:
        return datetime.now().astimezone() if as_of.lower() == "now" else datetime.fromisoformat(as_of)
    except ValueError:
        raise InputError(f"--as-of {as_of} is not a time. Write `now`, 2024-05-06 or 2024-05-06T07:00.") from None


def find_origin(time: datetime | None, history: History) -> datetime | None:
    """The start of the history's step that holds `time`."""
    if time is None:
        return None
    return floor_to_step(align(time, history.zone), align(history.end, history.zone), history.daily).to_pydatetime()


def require_history(settings: Settings) -> tuple[Path, ...]:
    if not settings.history:
        raise InputError("No history was given. Name its files, or set `history` in bikecast.toml.")
    return settings.history


def inherit(settings: Settings, trained: TrainingSettings) -> Settings:
    unset = [name for name in INHERITED if name not in settings.model_fields_set]
    return settings.model_copy(update={name: getattr(trained, name) for name in unset})


def use_example(settings: Settings) -> Settings:
    future, country = settings.future or example.FUTURE, settings.country or example.COUNTRY
    return settings.model_copy(update={"history": (example.HISTORY,), "future": future, "country": country})
