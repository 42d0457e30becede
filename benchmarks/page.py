"""Time the planner's page of a synthetic city in Chromium, from opening the file to a searched station's chart.

python benchmarks/page.py [STATIONS]
"""

import json
import runpy
import shutil
import sys
import tempfile
from pathlib import Path

from bikecast.reporting.pages import render_planner
from playwright.sync_api import sync_playwright

TESTS = Path(__file__).parents[1] / "tests"
OPENINGS = 3
# Runs in the page, since each of Playwright's own steps would wait for the page's thread and add to its work.
SEARCH = """
const until = async (isDone) => {
    while (!isDone()) await new Promise((resolve) => setTimeout(resolve, 20));
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return performance.now() / 1000;
};
window.times = (async (id) => {
    const get = (selector) => document.querySelector(selector);
    const search = await until(() => get("#period option"));
    Object.assign(get("#search"), { value: id }).dispatchEvent(new Event("input"));
    return {
        "the search": search,
        "a station's numbers": await until(() => get("#hours h3").textContent.endsWith(id)),
        "its chart": await until(() => get("#rides .trace")),
        "every chart": await until(() => [...document.querySelectorAll(".plot")].every((plot) => plot.data)),
    };
})
"""


def write_page(file: Path, stations: int) -> str:
    """A week with arrivals, stock and moves. Returns the last station's id."""
    sys.path.insert(0, str(TESTS))
    content = runpy.run_path(str(TESTS / "reporting" / "conftest.py"))["build_planner"](stations, rides=10.0)
    file.write_text(render_planner(content), "utf-8")
    return content.stations["station"].iloc[-1]


def time_opening(file: Path, station: str) -> str:
    """The search is typed as soon as the page's script runs. The CPU time is that of the page's main thread."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})
        page.add_init_script(f"{SEARCH}({json.dumps(station)})")
        page.goto(file.as_uri())
        times = page.evaluate("window.times")
        metrics = {each["name"]: each["value"] for each in session.send("Performance.getMetrics")["metrics"]}
        browser.close()
    steps = ", ".join(f"{step} {seconds:.1f} s" for step, seconds in times.items())
    return f"{steps}; {metrics['TaskDuration']:.1f} CPU s in all"


if __name__ == "__main__":
    stations = int(sys.argv[1]) if sys.argv[1:] else 2000
    with tempfile.TemporaryDirectory() as folder:
        station = write_page(file := Path(folder, "latest.html"), stations)
        print(f"{stations:,} stations: {file.stat().st_size / 1e6:.1f} MB. From opening it until these show:")
        for _ in range(OPENINGS):
            print(time_opening(file, station))
