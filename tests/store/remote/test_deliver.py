"""Folders, buckets and databases, each through the same trials."""

import io
import json
import multiprocessing
import signal
from pathlib import Path

import pandas as pd
import pytest
import sqlalchemy as sql
from bikecast.schemas.errors import InputError
from bikecast.schemas.remote import Remote
from bikecast.store.remote import databases, folders
from deliveries import ROWS, TIMES, deliver, deliver_until_killed
from servers import execute


class Files:
    def __init__(self, destination, read):
        self.destination, self.read = destination, read

    def read_latest(self):
        pointer = json.loads(self.read("latest.json"))
        readers = {"csv": pd.read_csv, "parquet": pd.read_parquet}
        sizes = {len(readers[path.split(".")[-1]](io.BytesIO(self.read(path)))) for path in pointer["files"].values()}
        assert (len(pointer["files"]), sizes) == (4, {1, 4})
        return pointer["bikecast_id"], pd.read_parquet(io.BytesIO(self.read(pointer["files"]["forecast.parquet"])))


class Tables:
    def __init__(self, url):
        self.destination, self.url = Remote(url=url), url

    def read_latest(self):
        [(name,)] = execute(self.url, "SELECT bikecast_id FROM bikecast_deliveries WHERE latest")
        sizes = (f"(SELECT count(*) FROM bikecast_{table})" for table in ("deliveries", "daily", "forecast"))
        [(listed, days, hours)] = execute(self.url, f"SELECT {', '.join(sizes)}")
        assert (days, hours) == (listed, 4 * listed)
        with sql.create_engine(self.url, poolclass=sql.NullPool).connect() as connection:
            return name, pd.read_sql(f"SELECT * FROM bikecast_forecast WHERE bikecast_id = '{name}'", connection)


@pytest.fixture(params=["folder", "sqlite", "postgres", "bucket"])
def place(request, folder):
    if request.param == "folder":
        return Files(folder / "out", lambda name: (folder / "out" / name).read_bytes())
    if request.param == "bucket":
        bucket = request.getfixturevalue("bucket")
        return Files(Remote(**bucket.setting("out/")), lambda name: bucket.read(f"out/{name}"))
    return Tables(request.getfixturevalue("postgres") if request.param == "postgres" else f"sqlite:///{folder}/a.db")


def test_a_forecast_arrives_once_and_only_the_latest_is_pointed_to(place):
    assert [deliver(place.destination, "b") for _ in range(2)] == [True, False]
    assert [deliver(place.destination, "a", is_latest=False) for _ in range(2)] == [True, False]
    name, rows = place.read_latest()
    assert (name, rows["station"][0], rows["count"].sum()) == ("b", "0012", 6.5)
    assert list(pd.to_datetime(rows["datetime"], utc=True)) == list(TIMES)

    deliver(place.destination, "c", ROWS.assign(bikes=pd.array([1, None, 3, 4], "Int64")))
    assert place.read_latest()[1]["bikes"].count() == 3
    assert deliver(place.destination, "a")
    assert place.read_latest()[0] == "a"


def test_a_delivery_that_is_killed_leaves_the_last_forecast_whole(place):
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(
        [databases.__name__, folders.__name__, "sqlalchemy.dialects.postgresql", "psycopg", "s3fs"]
    )
    deliver(place.destination, "old")
    for writes in (1, 3, 5) if isinstance(place, Files) else (1, 2, 3):
        process = processes.Process(target=deliver_until_killed, args=(place.destination, "new", writes))
        process.start()
        process.join()
        name, rows = place.read_latest()
        assert (process.exitcode, name, "later" in rows) == (-signal.SIGKILL, "old", False)
    assert deliver(place.destination, "new")
    assert place.read_latest()[0] == "new"
    assert not list(Path().rglob(".*"))


def test_what_is_not_bikecasts_is_left_alone(folder):
    execute(url := "sqlite:///a.db", "CREATE TABLE bikecast_daily AS SELECT 1 AS mine")
    with pytest.raises(InputError, match=r"bikecast_daily that is not bikecast's.*`prefix`"):
        deliver(Remote(url=url), "a")
    assert execute(url, "SELECT name, mine FROM sqlite_master, bikecast_daily") == [("bikecast_daily", 1)]
    assert deliver(Remote(url=url, prefix="oslo_"), "a")

    Path("latest.json").write_text("{}")
    with pytest.raises(InputError, match=r"latest\.json that is not bikecast's"):
        deliver(folder, "a")
    assert Path("latest.json").read_text() == "{}"


def test_times_without_a_zone_do_not_join_those_with_one(postgres):
    deliver(Remote(url=postgres), "a")
    with pytest.raises(InputError, match="with or without a zone"):
        deliver(Remote(url=postgres), "b", ROWS.assign(datetime=TIMES.tz_localize(None)))
