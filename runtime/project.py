"""The two files that set a folder up for unattended runs: `bikecast.toml` and `prefect.yaml`."""

import os
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import Item

from ..schemas.remote import Remote
from ..schemas.settings import Settings

DEPLOYMENTS_NAME = "prefect.yaml"
EXAMPLES = tomlkit.parse("""
weather = ["weather"]
weather_forecasts = ["weather-forecasts"]
future = "next-week.csv"
timezone = "Europe/Berlin"
weather_timezone = "UTC"
columns = { count = "rides" }
units = { temp = "F" }
inputs = ["event"]
day_first = true
encoding = "cp1252"
date_format = "%d %b %Y, %Hh%M"
only = { mode = "bike" }
absent_rows = "zero"
stations = "stations.csv"
status = ["status"]
gbfs_url = "https://example.org/gbfs/gbfs.json"
latitude = 52.52
longitude = 13.4
country = "DE-BE"
exclude = [{ start = 2024-03-04T00:00:00, end = 2024-03-06T00:00:00 }]
closures = [{ start = 2024-12-24T00:00:00, end = 2024-12-27T00:00:00, stations = ["17"] }]
events = [{ name = "Marathon", start = 2024-09-29T08:00:00, end = 2024-09-29T17:00:00, factor = 1.5 }]
search = "random"
destinations = ["s3://bikes/forecasts", "postgresql://bikecast@db.example.org/bikes"]
alert_urls = ["https://example.org/hook"]
workers = 2
dask_scheduler = "tcp://127.0.0.1:8786"
""")
FIRST = ("history", "weather", "future", "timezone", "country")


def write_deployments(zone: str | None) -> str:
    """The text of `prefect.yaml`, with its schedules on the system's clock where that is a named zone."""
    text = Path(__file__).with_name(DEPLOYMENTS_NAME).read_text("utf-8")
    return text.replace("timezone: UTC", f"timezone: {zone or 'UTC'}")


def write_config(values: dict[str, object], folder: Path) -> str:
    """The text of `bikecast.toml`: these values, and every other setting as a comment."""
    lines = ["# bikecast's settings. Paths are relative to this file. Flags and BIKECAST_* variables overrule it."]
    for name in dict.fromkeys([*FIRST, *Settings.model_fields]):
        field = Settings.model_fields[name]
        lines += ["", f"# {field.description}"]
        value = values[name] if name in values else EXAMPLES.item(name) if name in EXAMPLES else field.default
        lines.append(f"{'' if name in values else '# '}{name} = {_to_toml(value, folder).as_string()}")
    return "\n".join(lines) + "\n"


def _to_toml(value: Any, folder: Path) -> Item:
    if isinstance(value, Item):
        return value
    value = value.reveal() if isinstance(value, Remote) else value
    if isinstance(value, dict):
        (table := tomlkit.inline_table()).update(value)
        return table
    if isinstance(value, tuple):
        return tomlkit.item([_to_toml(item, folder) for item in value])
    if isinstance(value, Path):
        path = Path(os.path.normpath(value))
        value = (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
    return tomlkit.item("..." if value is None else value)  # TOML has no null.
