import os
import sqlite3
import subprocess
import sys
from contextlib import closing

from bikecast.runtime.defaults import PRIVATE


def describe(path):
    """Each table and index, in whichever order its lines stand, and the last migration."""
    with closing(sqlite3.connect(path)) as database:
        parts = database.execute("select name, coalesce(sql, '') from sqlite_master").fetchall()
        [(revision,)] = database.execute("select * from alembic_version")
    return revision, {name: sorted(line.strip(" ,\t") for line in sql.splitlines()) for name, sql in parts}


def test_a_new_database_is_the_one_that_prefect_would_make(prefect_server, tmp_path):
    assert prefect_server.address
    code = "import asyncio, prefect.server.database as d; asyncio.run(d.provide_database_interface().create_db())"
    own = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    subprocess.run([sys.executable, "-c", code], env=own | PRIVATE | {"PREFECT_HOME": str(tmp_path)}, check=True)
    assert describe(prefect_server.workspace.prefect / "prefect.db") == describe(tmp_path / "prefect.db")
