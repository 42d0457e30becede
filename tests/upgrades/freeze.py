"""Freeze a workspace that the installed release writes, for test_upgrades.py. Run it once for each release:

PYTHONPATH=tests python tests/upgrades/freeze.py
"""

import os
import shutil
import tarfile
import tempfile
from importlib.metadata import version
from pathlib import Path

from cities import make_city
from commands import WORKSPACE, bikecast

SETTINGS = """\
history = ["data"]
timezone = "Europe/Berlin"
country = "DE-BW"
search = "none"
exclude = [{ start = 2023-03-14, end = 2023-03-15, stations = ["S001"] }]
"""


def write_workspace():
    history = make_city(56, stations=3, zone="Europe/Berlin", rides=8).history
    history["station_name"] = history["station"].map({"S000": "Harbour", "S001": "Old Town", "S002": "Campus"})
    week = history["datetime"].dt.isocalendar().week - 9
    Path("bikecast.toml").write_text(SETTINGS)
    Path("data").mkdir()
    history[week <= 5].to_csv("data/weeks-1-5.csv", index=False)
    bikecast("run")
    history[week == 6].to_csv("data/week-6.csv", index=False)
    bikecast("run")
    bikecast("predict", "--as-of", "2022-01-01", code=2)
    history[week == 7].to_csv("data/week-7.csv", index=False)
    bikecast("predict")
    history[week == 8].to_csv("week-8.csv", index=False)  # The export that comes after the upgrade.
    shutil.rmtree(WORKSPACE / "prefect")  # It is Prefect's own, and holds a password.


if __name__ == "__main__":
    target = Path(__file__).resolve().with_name(f"release-{version('bikecast')}.tar.xz")
    with tempfile.TemporaryDirectory() as folder, tarfile.open(target, "w:xz") as archive:
        os.chdir(folder)
        write_workspace()
        archive.add(".")
