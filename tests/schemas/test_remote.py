from pathlib import Path
from urllib.parse import quote

import pytest
from bikecast.runtime.options import check_destinations
from bikecast.schemas.config import hide_secrets, holds_secret, list_own_secrets, load_settings
from bikecast.schemas.errors import InputError
from hypothesis import given
from hypothesis import strategies as st


def test_urls_and_queries_come_from_the_file_and_from_variables(folder, monkeypatch):
    Path("project").mkdir()
    text = 'history = ["data", { url = "sqlite:///a.db", query = "/* all */ select 1" }]\ndestinations = "out"'
    (config := folder / "project/bikecast.toml").write_text(text)
    monkeypatch.setenv("BIKECAST_WEATHER", "https://example.org/a//b.csv?key=t0ken")
    monkeypatch.setenv("BIKECAST_GBFS_URL", "https://example.org/gbfs.json?key=f33d")
    settings = load_settings(config, {})
    assert (settings.history[1].database_file, *settings.destinations) == (
        folder / "project/a.db",
        folder / "project/out",
    )
    assert settings.weather[0].reveal() == "https://example.org/a//b.csv?key=t0ken"
    assert {"t0ken", "f33d"} <= set(list_own_secrets(settings))
    assert "t0ken" not in f"{settings!r} {settings.weather[0]}"
    assert holds_secret("weather", [settings.weather[0].reveal()])
    assert not holds_secret("history", ["data", "s3://trips/202?", settings.history[1].reveal()])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"history": "postgresql://ann:s3cret@host/db"}, "with a query"),
        ({"history": "gs://trips"}, "or s3:// URL"),
        ({"history": {"url": "postgresql://ann:s3cret@host/db", "query": "DROP TABLE t"}}, "only reads"),
        ({"history": {"url": "postgresql://ann:s3cret@host/db", "sql": "SELECT 1"}}, "Unknown setting `history.0.sql`"),
        ({"history": {"url": "https://host/a.csv", "secret": "s3cret"}}, "`secret` does not go with https"),
        ({"status": "s3://key:s3cret@bucket"}, "not in its URL"),
        ({"future": Path("https://host/a.csv?s3cret")}, "give a path"),
        ({"destinations": "https://host/?s3cret"}, "a destination is a folder"),
        ({"destinations": "sqlite://"}, "name the database's file"),
        ({"destinations": "bikecast-workspace/forecasts/mine"}, "workspace's own files"),
        ({"destinations": "data/out", "history": "data"}, "read as input"),
        ({"destinations": "s3://b/out", "history": "s3://b/**/*.csv"}, "read as input"),
    ],
)
def test_a_place_that_cannot_work_is_refused_without_its_secret(folder, given, message):
    with pytest.raises(InputError, match=message) as raised:
        check_destinations(load_settings(None, given))
    assert "s3cret" not in str(raised.value)


@given(signs=st.text("@/?#:%& 1", max_size=3), escaped=st.booleans())
def test_no_part_of_a_password_is_shown_whatever_its_signs(signs, escaped):
    password = f"left{signs}right"
    url = f"postgresql://ann:{quote(password, safe='') if escaped else password}@host:5432/bikes"
    shown = repr(hide_secrets("destinations", [url, {"url": url}]))
    try:
        shown += str(load_settings(None, {"destinations": url}).destinations[0])
    except InputError as error:
        shown += str(error)
        assert not escaped
    assert "left" not in shown
    assert "right" not in shown
