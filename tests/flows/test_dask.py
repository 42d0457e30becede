import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from bikecast.flows import backtest
from cities import make_city
from commands import bikecast, find_free_port, is_in, start, wait_for, write_days
from distributed import Client

DASK = str(Path(sys.executable).with_name("dask"))


@pytest.fixture
def cluster(api):
    address = f"tcp://127.0.0.1:{find_free_port()}"
    scheduler = ["scheduler", "--host", "127.0.0.1", "--port", address.rpartition(":")[2], "--no-dashboard"]
    worker = ["worker", address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
    local = ["--dashboard-address", "127.0.0.1:0"]
    processes = [
        subprocess.Popen([DASK, *command, *local], stderr=subprocess.DEVNULL) for command in (scheduler, worker, worker)
    ]
    try:
        with Client(address, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            yield client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_same_numbers_even_if_a_worker_is_killed(cluster):
    client, workers = cluster
    Path("data").mkdir()
    for week in range(0, 70, 14):
        write_days(make_city(70, stations=4), week + 14, f"data/{week:02}.csv", since=week)
    backtest("data", origins=12, step_days=2, search="none", workspace="local", out="local.parquet")
    Path("bikecast.toml").write_text(f'dask_scheduler = "{client.scheduler.address}"')

    command = start("backtest", "data", "--origins", 12, "--step-days", 2, "--search", "none", "--out", "dask.parquet")
    wait_for(lambda: is_in("replay") or command.poll() is not None)
    wait_for(lambda: all(client.processing().values()) or command.poll() is not None)
    workers[0].kill()
    assert command.poll() is None
    assert command.wait(300) == 0

    pd.testing.assert_frame_equal(pd.read_parquet("dask.parquet"), pd.read_parquet("local.parquet"))
    assert len(re.findall(r"job \d+ of 12 .* Dask worker", bikecast("logs", "--task", "replay").stdout)) == 12
    assert len(set(re.findall(r"Dask worker (\S+)", bikecast("logs", "--task", "ingest").stdout))) == 2
