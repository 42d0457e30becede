import os
import sys
from datetime import UTC, date, datetime
from decimal import Decimal
from email.utils import formatdate
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from bikecast.runtime.copies import localise
from bikecast.runtime.inputs import digest_files
from bikecast.runtime.local import LocalRunner
from bikecast.schemas.config import load_settings
from bikecast.schemas.errors import InputError, UnreachableError
from bikecast.store.formats import create_workspace
from bikecast.store.remote import mirror, query
from bikecast.store.tables import TableStore
from bikecast.tasks.fetch import fetch
from commands import find_free_port
from servers import execute

pytestmark = pytest.mark.usefixtures("folder")


def copy(*history, **others):
    """The files that `ingest` would read, and the last line of the log."""
    settings = localise(load_settings(None, {"history": history, **others}))
    runner = LocalRunner(TableStore(create_workspace(settings.workspace)), 1)
    with runner.running():
        fetch(settings)
    return list(digest_files(runner.tables.workspace, settings.history)), runner.lines["fetch"][-1]


def read(*history):
    return {path.name: path.read_bytes() for path in copy(*history)[0]}


def test_a_file_on_the_web_comes_again_only_if_it_or_its_copy_has_changed(site):
    site.files["/my%20rides.csv"] = b"one"
    url = f"{site.url}/my%20rides.csv"
    assert read(url) == read(url) == {"my rides.csv": b"one"}
    site.files["/my%20rides.csv"] = b"two"
    [path], _ = copy(url)
    path.write_text("damaged")
    assert read(url) == {"my rides.csv": b"two"}
    assert site.answers == [200, 304, 200, 200]
    assert len(copy(f"{url}?city=a", f"{url}?city=b")[0]) == 2


@pytest.mark.parametrize(("age", "second"), [(3600, 304), (-5, 200)])
def test_a_time_of_change_is_trusted_once_its_second_is_over(site, age, second):
    site.files["/a.csv"] = b"one"
    site.headers = {"Last-Modified": formatdate(datetime.now(UTC).timestamp() - age, usegmt=True)}
    copy(f"{site.url}/a.csv")
    assert copy(f"{site.url}/a.csv")[1].endswith("nothing new")
    assert site.answers == [200, second]


@pytest.mark.parametrize(
    ("fault", "kind", "message"),
    [
        ({"status": 503}, UnreachableError, "cannot be reached: HTTP 503"),
        ({"status": 403}, InputError, "HTTP 403 Forbidden"),
        ({"withheld": 9}, UnreachableError, "cannot be reached"),
        ({"withheld": mirror.MOST_BYTES}, InputError, "limit of 50 GB"),
        ({"files": {"/a.csv": b"\n<!DOCTYPE html><p>Log in"}}, InputError, "is a web page"),
    ],
)
def test_a_failed_download_keeps_the_copy_and_the_secrets(site, fault, kind, message):
    url = site.url.replace("//", "//ann:s3cret@") + "/a.csv?signature=t0ken"
    site.files["/a.csv"] = b"one"
    [path], _ = copy(url)
    site.files["/a.csv"] = b"two"
    vars(site).update(fault)
    with pytest.raises(kind, match=message) as raised:
        copy(url)
    assert path.read_bytes() == b"one"
    stored = b"".join(bytes(file) + file.read_bytes() for file in Path().rglob("*") if file.is_file())
    assert not [secret for secret in ("s3cret", "t0ken") if secret in f"{raised.value} {stored}"]


def test_a_slow_source_and_an_unused_copy_have_limits(site):
    site.files = {"/a.csv": b"one", "/b.csv": b"two"}
    with pytest.raises(InputError, match="timeout_minutes"):
        copy(f"{site.url}/a.csv", timeout_minutes=1e-9)
    [old], _ = copy(f"{site.url}/a.csv")
    os.utime(old.parent, (0, 0))
    [new], _ = copy(f"{site.url}/b.csv")
    assert (old.exists(), new.exists()) == (False, True)


def test_a_prefix_is_mirrored_and_a_glob_or_a_key_picks_from_it(bucket):
    for name in ("a.csv", "b.csv", "2024/c.csv", "map.pdf", ".hidden.csv"):
        bucket.put(f"trips/{name}", name.encode())
    bucket.put("trips-old/d.csv", b"d")
    assert set(read(bucket.setting("trips"))) == {"a.csv", "b.csv", "c.csv"}
    assert copy(bucket.setting("trips"))[1].endswith("nothing new")
    bucket.put("trips/a.csv", b"A.csv")
    bucket.files.rm_file(f"{bucket.name}/trips/b.csv")
    assert copy(bucket.setting("trips"))[1].endswith("1 of 2 files fetched, 0.0 MB; 1 gone from the source")
    assert read(bucket.setting("trips")) == {"a.csv": b"A.csv", "c.csv": b"2024/c.csv"}
    picks = {"trips/a.csv": "a", "trips/*.csv": "a", "trips/20??": "c", "trips*/**/[cd].csv": "cd", "": "acd"}
    assert {path: "".join(sorted(name[0] for name in read(bucket.setting(path)))) for path in picks} == picks
    with pytest.raises(InputError, match="no such object"):
        copy(bucket.setting("trip"))
    with pytest.raises(InputError, match="Check `key` and `secret`"):
        copy(bucket.setting("trips") | {"secret": "wrong"})


def test_a_missing_driver_names_its_extra(monkeypatch):
    address = f"127.0.0.1:{find_free_port()}"
    for module, extra, source in (
        ("s3fs", "s3", {"url": "s3://trips", "endpoint_url": f"http://{address}", "anon": True}),
        ("psycopg", "postgres", {"url": f"postgres://{address}/bikes", "query": "SELECT 1"}),
    ):
        monkeypatch.setitem(sys.modules, module, None)
        with pytest.raises(InputError, match=rf'pip install ".\[{extra}\]"'):
            copy(source)


def test_a_querys_chunks_get_one_type_and_the_same_rows_the_same_file(monkeypatch):
    monkeypatch.setattr(query, "CHUNK_ROWS", 2)
    rows = ["(NULL, 1, 7)", "(NULL, 2, 8)", "('0012', 2.5, 'x')", "('5%', NULL, 9)"]
    execute("sqlite:///a.db", "CREATE TABLE t (late, number, mixed)", f"INSERT INTO t VALUES {', '.join(rows)}")
    source = {"url": "sqlite:///a.db", "query": "SELECT * FROM t WHERE ':a%' <> '';"}
    [path], _ = copy(source)
    expected = {"late": [None, None, "0012", "5%"], "number": [1, 2, 2.5, None], "mixed": ["7", "8", "x", "9"]}
    assert pq.read_table(path).to_pydict() == expected
    before = path.read_bytes()
    execute("sqlite:///a.db", "DELETE FROM t", f"INSERT INTO t VALUES {', '.join(rows[::-1])}")
    assert read(source) == {"history-query.parquet": before}
    execute("sqlite:///a.db", "UPDATE t SET number = 3 - number WHERE late IS NULL")
    assert read(source) != {"history-query.parquet": before}


@pytest.mark.parametrize(
    ("url", "text", "message"),
    [
        ("a.db", "WITH w AS (SELECT 1) DELETE FROM t", "readonly"),
        ("a.db", "SELECT * FROM nowhere", "no such table"),
        ("a.db", "SELECT * FROM t WHERE 0", "no rows"),
        ("a.db", "SELECT a, a FROM t", "two columns called `a`"),
        ("b.db", "SELECT 1", "no such file"),
    ],
)
def test_a_faulty_query_is_explained_and_changes_nothing(url, text, message):
    execute("sqlite:///a.db", "CREATE TABLE t AS SELECT 1 AS a")
    with pytest.raises(InputError, match=message):
        copy({"url": f"sqlite:///{url}", "query": text})
    assert (execute("sqlite:///a.db", "SELECT * FROM t"), Path("b.db").exists()) == ([(1,)], False)


def test_postgresql_keeps_its_types_and_is_only_read(postgres, monkeypatch):
    monkeypatch.setattr(query, "CHUNK_ROWS", 1)
    execute(
        postgres,
        "CREATE TABLE t (instant timestamptz, clock timestamp, day date, hour time, amount numeric, id uuid, on_ bool)",
        "INSERT INTO t VALUES ('2024-10-27 02:30+02', '2024-10-27 02:30', '2024-10-27', '02:30', 1.5, NULL, true), "
        "('2024-10-27 02:30+01', NULL, NULL, NULL, 100.125, gen_random_uuid(), NULL)",
    )
    [path], _ = copy({"url": postgres, "query": "SELECT * FROM t WHERE 'a' LIKE '%';"})
    first, second = pq.read_table(path).to_pylist()
    instant, clock = datetime(2024, 10, 27, 0, 30, tzinfo=UTC), datetime(2024, 10, 27, 2, 30)
    assert list(first.values()) == [instant, clock, date(2024, 10, 27), "02:30:00", Decimal("1.5"), None, True]
    assert (second["instant"].hour, second["amount"], len(second["id"])) == (1, Decimal("100.125"), 36)
    for text in ("WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone", "SELECT 1; COMMIT; DELETE FROM t"):
        with pytest.raises(InputError):
            copy({"url": postgres, "query": text})
    assert execute(postgres, "SELECT count(*) FROM t") == [(2,)]
    with pytest.raises(InputError, match="timeout"):
        copy({"url": postgres, "query": "SELECT pg_sleep(60)"}, timeout_minutes=0.001)
