"""The tutorial and the how-to pages, followed to the letter with the installed command."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

DOCS = Path(__file__).parent.parent / "docs"
FORECASTS = Path("bikecast-workspace/forecasts")


def follow(page):
    """Run a page's blocks of shell and Python, and save each other block to the file that its sentence names."""
    printed = ""
    for name, language, block in re.findall(r"(?:`([\w.]+)`:\n\n)?```(\w+)\n(.*?)```", page.read_text(), re.DOTALL):
        if language in ("toml", "csv"):
            with Path(name).open("a") as file:
                file.write(block)
        elif language == "python":
            printed += execute([sys.executable, "-c", block])
        for line in block.splitlines() if language == "sh" else ():
            if line.startswith("cd "):
                os.chdir(line[3:])
            else:
                printed += execute(["sh", "-c", line], code=int(line.endswith("# exits 1")))
    return printed


def execute(command, code=0):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PATH": path})
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout


def read_workbook(name):
    return pd.read_excel(name, None, engine="calamine")


def test_the_tutorial_ends_in_the_moves_that_it_shows(api):
    printed = follow(page := DOCS / "tutorial.md")
    [shown] = re.findall(r"```text\n(Plan .*?)```", page.read_text(), re.DOTALL)
    assert all(line in printed for line in shown.splitlines())
    assert "Attention" not in printed and "a station at its target lost" in printed
    plan, rows = (pd.read_csv(FORECASTS / name) for name in ("latest_plan.csv", "latest.csv"))
    assert plan["move"].sum() == 0 and rows["p_empty"].count() == 24 * len(plan)
    assert (FORECASTS / "latest.html").exists() and "plan" in read_workbook("week.xlsx")


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tutorial")
    execute(["sh", "-c", f"cd '{folder}' && bikecast example . && bikecast run"])
    return folder


def read_latest():
    return pd.read_csv(FORECASTS / "latest.csv")


OUTCOMES = {
    "festival": lambda printed: read_latest()["flag"].str.contains("new_event").sum() == 10,
    "what-if": lambda printed: pd.read_csv("what-if.csv").eval("count - count_as_is").sum() < -20,
    "budget": lambda printed: len(read_workbook("budget.xlsx")["monthly"]) == 4 and len(read_latest()) == 168 * 22,
    "held-export": lambda printed: "held back" in printed and "suspect_data" not in set(read_latest()["flag"]),
    "renamed-station": lambda printed: set(read_latest()["station"]) & {101, 201} == {201},
    "database": lambda printed: f"{len(read_latest())} rows" in printed,
    "notebook": lambda printed: re.search(r"bikes +target +move\n0 .* -?[1-9]\d*\n", printed),
}


@pytest.mark.acceptance
@pytest.mark.parametrize("page", sorted(DOCS.glob("how-to/*.md")), ids=lambda page: page.stem)
def test_each_how_to_does_what_it_says(town, api, folder, page):
    shutil.copytree(town, folder, dirs_exist_ok=True)
    assert OUTCOMES[page.stem](follow(page))
