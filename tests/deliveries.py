"""A small forecast's delivery, whole or killed on the way."""

import os
import signal
from datetime import UTC, datetime
from itertools import count

import pandas as pd
from bikecast.schemas.remote import Remote
from bikecast.store.forecasts import Published
from bikecast.store.remote import databases, folders

TIMES = pd.date_range("2024-10-27 01:00", periods=4, freq="h", tz="Europe/Oslo")  # 02:00 comes twice.
ROWS = pd.DataFrame({"datetime": TIMES, "station": pd.Categorical(["0012"] * 4), "count": [0.5, 1, 2, 3]})


def deliver(destination, name, rows=ROWS, is_latest=True):
    now = datetime.now(UTC)
    times = dict.fromkeys(("created", "origin", "end", "counts_end"), now)
    facts = {"run_id": "r", "version": 1, "lineage": 1, "as_of": None, "interval_scale": 1, "attention": ()}
    is_database = isinstance(destination, Remote) and destination.kind == "database"
    send = databases.deliver_rows if is_database else folders.deliver_files
    entry = Published(name=name, tables={}, **times, **facts)
    return send(destination, entry, lambda: {"forecast": rows, "daily": rows[:1]}, is_latest)


def deliver_until_killed(destination, name, writes):
    """It is killed just after so many of its writes: a file, or a chunk of rows."""
    done = count(1)

    def killing(write):
        def write_and_die(*arguments):
            write(*arguments)
            if next(done) == writes:
                os.kill(os.getpid(), signal.SIGKILL)

        return write_and_die

    databases._insert, folders._Bucket.put = killing(databases._insert), killing(folders._Bucket.put)
    folders.shutil.copyfile = killing(folders.shutil.copyfile)  # Before the rename.
    deliver(destination, name, ROWS.assign(later=1.0))
