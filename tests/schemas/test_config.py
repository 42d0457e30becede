import re
import tomllib
from pathlib import Path

import pytest
from bikecast.runtime.project import write_config
from bikecast.schemas.config import find_config, load_settings
from bikecast.schemas.errors import InputError
from bikecast.schemas.settings import Settings


def load(text, **given):
    Path("project").mkdir()
    Path("project/bikecast.toml").write_text(text, "utf-8-sig")
    return load_settings(find_config("project/bikecast.toml"), given)


def test_arguments_beat_variables_which_beat_the_file(folder, monkeypatch):
    monkeypatch.setenv("BIKECAST_HORIZON", "48")
    monkeypatch.setenv("BIKECAST_ORIGINS", "5")
    monkeypatch.setenv("BIKECAST_INPUTS", '["event", "strike"]')
    text = 'horizon = 24\norigins = 2\nstep_days = 3\ncolumns = { count = "a", temp = "t" }'
    settings = load(text, horizon=72, origins=None, columns={"count": "b"})
    assert (settings.horizon, settings.origins, settings.step_days) == (72, 5, 3)
    assert (settings.inputs, settings.columns) == (("event", "strike"), {"count": "b", "temp": "t"})


def test_paths_are_relative_to_where_they_were_written(folder):
    settings = load('history = "data"', future="next.csv")
    assert settings.history == (folder / "project/data",)
    assert (settings.future, settings.workspace) == (folder / "next.csv", folder / "project/bikecast-workspace")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("contry = 'US'", "Unknown setting `contry`.*Did you mean `country`"),
        ("horizon = 0", "`horizon` = 0"),
        ("horizon = ", "not valid TOML"),
        ("latitude = 1", "go together"),
        ("exclude = [{ start = 2024-02-01, end = 2024-01-01 }]", "`end` must come after"),
        ("alert_urls = [12345]", "`alert_urls.0` in "),
    ],
)
def test_faulty_settings_are_named(folder, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_an_unknown_variable_is_an_error(folder, monkeypatch):
    monkeypatch.setenv("BIKECAST_HORIZN", "1")
    with pytest.raises(InputError, match="horizn"):
        load_settings(None, {})


def test_each_line_of_a_new_settings_file_is_valid_once_uncommented(folder):
    given = {"history": (folder / 'a "b"\\ü.csv',), "columns": {"count": "Zählung"}, "day_first": True}
    text = re.sub(r"^# (\w+ = )", r"\1", write_config(given, folder), flags=re.MULTILINE)
    assert set(tomllib.loads(text)) == set(Settings.model_fields)
    settings = load(text)
    assert (settings.history[0].name, settings.columns) == ('a "b"\\ü.csv', given["columns"])
