"""Settings from their three sources: arguments beat `BIKECAST_*` variables, which beat `bikecast.toml`."""

import difflib
import json
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_origin

from pydantic import SecretStr, ValidationError
from pydantic_core import to_json

from .alert_urls import find_url_fault
from .errors import InputError
from .remote import Remote, is_url, mask_url
from .settings import SOURCES, ServiceSettings, Settings, SettingsGroup

CONFIG_NAME = "bikecast.toml"
PREFIX = "BIKECAST_"
SECRETS = ("alert_urls", "weather_api_key", "gbfs_url")
PLACES = (*SOURCES, "weather_forecasts", "future", "destinations")  # A URL in them may hold secrets.
SHOWN_KEYS = ("query", "prefix", "endpoint_url", "anon")  # Of a place that is given as a table.


def find_config(given: str | Path | None) -> Path | None:
    """The settings file: the one named, or else `bikecast.toml` in the current folder, if there is one."""
    named = given or os.environ.get(f"{PREFIX}CONFIG")
    path = Path(named or CONFIG_NAME).expanduser().absolute()
    if named and not path.is_file():
        raise InputError(f"There is no settings file {path}. `bikecast init` writes one.")
    return path if path.is_file() else None


def load_settings(config: Path | None, given: Mapping[str, Any], only: tuple[str, ...] | None = None) -> Settings:
    """Settings with absolute paths. Those in the file are taken from its folder. A value of None is not given.

    With `only`, other settings are neither read nor checked, so that a mistake in one does not hide the logs.
    Nor are the URLs of alerts checked, so that the good ones can tell of a bad one.
    """
    folder = config.parent if config else Path.cwd()
    layers = (
        (f"in {config}", folder, _read_file(config) if config else {}),
        (f"in a {PREFIX}* variable", Path.cwd(), _read_variables()),
        ("as given", Path.cwd(), {name: value for name, value in given.items() if value is not None}),
    )
    merged: dict[str, Any] = {"workspace": folder / Settings().workspace}
    for where, base, values in layers:
        values = wrap_lists({name: value for name, value in values.items() if only is None or name in only})
        layer = check_settings(Settings, values, where)
        if only is None:
            _check_alert_urls(layer, where)
        for name in values:
            value = _anchor(getattr(layer, name), base)
            merged[name] = merged.get(name, {}) | value if isinstance(value, dict) else value
    return check_coordinates(Settings(**merged))


def list_overrides(given: Mapping[str, Any]) -> tuple[str, ...]:
    """The names of the settings that arguments and variables set."""
    return tuple(sorted({*_read_variables(), *(name for name, value in given.items() if value is not None)}))


def check_coordinates[S: ServiceSettings](settings: S) -> S:
    if (settings.latitude is None) != (settings.longitude is None):
        raise InputError("The settings `latitude` and `longitude` go together: give both, or neither.")
    return settings


def check_settings[P: SettingsGroup](kind: type[P], values: Mapping[str, Any], where: str) -> P:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise InputError("\n".join(_explain(kind, fault, where) for fault in error.errors()[:5])) from None


def wrap_lists(values: Mapping[str, Any]) -> dict[str, Any]:
    """Where a setting is a list, one item may stand for a list of one."""
    lists = [name for name, field in Settings.model_fields.items() if get_origin(field.annotation) is tuple]
    return {
        name: [value] if name in lists and not isinstance(value, list | tuple) else value
        for name, value in values.items()
    }


def hide_secrets(name: str, value: Any) -> Any:
    """A setting's value, in which each secret shows as asterisks when it is printed or stored.

    >>> hide_secrets("history", ["s3://trips/2024", {"url": "postgresql://ann:s3cret@host/bikes", "query": "..."}])
    ['s3://trips/2024', {'url': SecretStr('**********'), 'query': '...'}]
    """
    if isinstance(value, list | tuple):
        return [hide_secrets(name, item) for item in value]
    if name in PLACES and isinstance(value, dict):
        texts = {key: item for key, item in value.items() if isinstance(item, str) and key not in SHOWN_KEYS}
        texts = {key: text for key, text in texts.items() if key != "url" or mask_url(text) != text or not is_url(text)}
        return value | {key: SecretStr(text) for key, text in texts.items()}
    is_secret = name in SECRETS or (name in PLACES and is_url(value) and mask_url(value) != value)
    return SecretStr(value) if is_secret and isinstance(value, str) else value


def holds_secret(name: str, value: Any) -> bool:
    return to_json(hide_secrets(name, value)) != to_json(value)


def list_own_secrets(settings: Settings) -> list[str]:
    """The texts that no log may hold."""
    places = [item for name in PLACES for item in _as_tuple(getattr(settings, name)) if isinstance(item, Remote)]
    whole = [item.get_secret_value() for name in SECRETS for item in _as_tuple(getattr(settings, name)) if item]
    places += [Remote(url=url) for url in [settings.gbfs_url] if url and is_url(url.get_secret_value())]
    return whole + [secret for place in places for secret in place.list_secrets()]


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def _check_alert_urls(settings: Settings, where: str) -> None:
    for place, url in enumerate(settings.alert_urls, 1):
        if fault := find_url_fault(url.get_secret_value()):
            raise InputError(f"URL {place} of the setting `alert_urls` {where} is not valid: {fault}.")


def _explain(kind: type[SettingsGroup], fault: Mapping[str, Any], where: str) -> str:
    name = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        close = difflib.get_close_matches(name, kind.model_fields, n=1)
        return f"Unknown setting `{name}` {where}." + (f" Did you mean `{close[0]}`?" if close else "")
    value = "" if fault["loc"][0] in SECRETS + PLACES or fault["type"] == "missing" else f" = {fault['input']!r}"
    return f"The setting `{name}`{value} {where} is not valid: {fault['msg'].removeprefix('Value error, ')}."


def _read_file(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}.") from None


def _read_variables() -> dict[str, Any]:
    values: dict[str, Any] = {}
    for variable, text in os.environ.items():
        if variable.startswith(PREFIX) and variable != f"{PREFIX}CONFIG" and text:
            try:
                values[variable.removeprefix(PREFIX).lower()] = json.loads(text) if text[0] in "[{" else text
            except json.JSONDecodeError as error:
                raise InputError(f"{variable} starts like JSON, but is not: {error.msg}.") from None
    return values


def _anchor(value: Any, folder: Path) -> Any:
    if isinstance(value, tuple):
        return tuple(_anchor(item, folder) for item in value)
    if isinstance(value, Remote):
        return value.anchor(folder)
    return folder / value.expanduser() if isinstance(value, Path) else value
