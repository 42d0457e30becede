"""Options that several commands share. Those named after a setting overrule it."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from ..schemas.settings import Settings

Decorator = Callable[[Any], Any]
PATH = click.Path(path_type=Path)


class _SourceType(click.Path):
    """A path, or a URL, which stays text: as a Path it would lose one of its two slashes."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return value if isinstance(value, str) and "://" in value else super().convert(value, param, ctx)


SOURCE = _SourceType(path_type=Path)


def group(*decorators: Decorator) -> Decorator:
    def decorate(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def pairs(flag: str, name: str, metavar: str, help: str, typed: bool = False) -> Decorator:
    """A repeatable KEY=VALUE option. With `typed`, a value that is JSON, such as 3 or true, is read as that."""

    def split(context: click.Context, option: click.Parameter, items: tuple[str, ...]) -> dict[str, Any] | None:
        if bad := [item for item in items if "=" not in item]:
            raise click.BadParameter(f"{bad[0]} is not {metavar}")
        return {key: _read(value) if typed else value for key, value in (item.split("=", 1) for item in items)} or None

    return click.option(flag, name, multiple=True, metavar=metavar, callback=split, help=help)


place = group(
    click.option("--workspace", type=PATH, metavar="DIR", help="The folder for models, forecasts and runs."),
    click.option("--config", type=PATH, metavar="FILE", help="The settings file. [default: bikecast.toml]"),
)
common = group(place, click.option("--json", "as_json", is_flag=True, help="Print one JSON object, and nothing else."))
reading = group(
    click.option("--weather", type=SOURCE, multiple=True, metavar="FILE", help="Past and coming weather. Repeatable."),
    click.option("--timezone", metavar="ZONE", help="The system's zone, such as Europe/Berlin."),
    click.option("--weather-timezone", metavar="ZONE", help="The zone of a weather file's times."),
    click.option("--country", metavar="CODE", help="Whose holidays to use, such as US or DE-BW."),
    pairs("--column", "columns", "ROLE=NAME", "The column that plays a role, such as count=rides. Repeatable."),
    pairs("--unit", "units", "COLUMN=UNIT", "The unit of a weather column, such as temp=F. Repeatable."),
    click.option("--input", "inputs", multiple=True, metavar="NAME", help="Your own column to learn from. Repeatable."),
    click.option("--day-first/--month-first", default=None, help="How to read a date such as 01/02/2024."),
    click.option("--date-format", metavar="FORMAT", help="The format of times that are not recognised, as strptime's."),
    pairs("--only", "only", "NAME=VALUE", "Use only the rows in which a column has this value. Repeatable."),
    click.option("--absent-rows", type=click.Choice(["zero", "unknown"]), help="What an hour without a row means."),
    click.option("--stations", type=SOURCE, metavar="FILE", help="Stations: names, places, capacities and older ids."),
    click.option("--status", type=SOURCE, multiple=True, metavar="FILE", help="The bikes at each station. Repeatable."),
    click.option("--encoding", metavar="NAME", help="The encoding of text files, such as cp1252."),
)
search = group(
    click.option("--search", type=click.Choice(["grid", "random", "halving", "none"]), help="How to tune the model."),
    pairs("--param", "params", "NAME=VALUE", "A setting of the model. Repeatable.", typed=True),
)
model = group(
    click.option("--recipe", type=click.Choice(["auto", "forest", "forest-log"]), help="The model. [default: auto]"),
    search,
)
as_of = click.option("--as-of", metavar="TIME", help="`now`, or a time to forecast from. Later counts are not used.")
horizon = click.option("--horizon", type=int, metavar="HOURS", help="The hours to forecast. [default: 168]")
timing = group(horizon, as_of)
future = click.option("--future", type=PATH, metavar="FILE", help="The hours to forecast, with their weather.")
kaggle = click.option("--format", type=click.Choice(["kaggle"]), help="Write datetime,count to --out, best for RMSLE.")
forecast = group(future, kaggle)
publish = click.option("--no-publish", is_flag=True, help="A trial: the champion and the published forecast stay.")
force = click.option("--force", is_flag=True, help="Promote the model whatever the gate says.")
history = click.argument("history", nargs=-1, type=SOURCE)


def out(what: str) -> Decorator:
    return click.option("--out", type=PATH, metavar="FILE", help=f"A .csv, .parquet or .xlsx file for {what}.")


def list_given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value not in (None, ())}


def load(config: Path | None, options: dict[str, Any], only: tuple[str, ...] | None = None) -> Settings:
    from ..schemas.config import find_config, load_settings

    return load_settings(find_config(config), list_given(options), only)


def _read(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
