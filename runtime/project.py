"""The two files that set a folder up for unattended runs: `bikecast.toml` and `prefect.yaml`."""

import json
import os
from pathlib import Path

from ..schemas.settings import Settings

DEPLOYMENTS_NAME = "prefect.yaml"
EXAMPLES = {
    "weather": '["weather"]',
    "future": '"next-week.csv"',
    "timezone": '"Europe/Berlin"',
    "weather_timezone": '"UTC"',
    "columns": '{ count = "rides" }',
    "units": '{ temp = "F" }',
    "inputs": '["event"]',
    "day_first": "true",
    "encoding": '"cp1252"',
    "latitude": "52.52",
    "longitude": "13.4",
    "weather_api_key": '"..."',
    "country": '"DE-BE"',
    "exclude": "[{ start = 2024-03-04T00:00:00, end = 2024-03-06T00:00:00 }]",
    "closures": '[{ start = 2024-12-24T00:00:00, end = 2024-12-27T00:00:00, stations = ["17"] }]',
    "search": '"random"',
    "alert_urls": '["https://example.org/hook"]',
    "workers": "2",
    "dask_scheduler": '"tcp://127.0.0.1:8786"',
}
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
        if name in values:
            lines.append(f"{name} = {_write_value(values[name], folder)}")
        else:
            lines.append(f"# {name} = {EXAMPLES.get(name) or _write_value(field.default, folder)}")
    return "\n".join(lines) + "\n"


def _write_value(value: object, folder: Path) -> str:
    if isinstance(value, dict):
        pairs = ", ".join(f"{_write_value(key, folder)} = {_write_value(item, folder)}" for key, item in value.items())
        return f"{{ {pairs} }}" if pairs else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(_write_value(item, folder) for item in value)}]"
    if isinstance(value, Path):
        path = Path(os.path.normpath(value))
        value = (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
    return json.dumps(value, ensure_ascii=False)  # JSON's strings, numbers and booleans are TOML's too.
