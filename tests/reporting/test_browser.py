import shutil
from dataclasses import replace

import pandas as pd
import pytest
from bikecast.reporting.pages import render_forecast, render_study

sync_api = pytest.importorskip("playwright.sync_api")

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
MEASURE = """() => {
    const ticks = [...document.querySelectorAll(".x-ticks")].map(axis =>
        [...axis.children].map(tick => tick.getBoundingClientRect()).filter(box => box.width)
            .sort((a, b) => a.left - b.left));
    return {
        overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
        smallestText: Math.min(...[...document.querySelectorAll(".chart span")]
            .map(text => parseFloat(getComputedStyle(text).fontSize))),
        narrowestPlot: Math.min(...[...document.querySelectorAll("svg")].map(svg => svg.clientWidth)),
        collisions: ticks.flatMap(boxes => boxes.filter((box, i) => i && box.left < boxes[i - 1].right)).length,
    };
}"""


@pytest.fixture(scope="module")
def browser():
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if not executable:
        pytest.skip("chromium is not on PATH")
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def pages(panel, make_study):
    long = "Donaudampfschifffahrtsgesellschaft" * 4
    lines = pd.DataFrame({"file": [long], "line": 2, "reason": "negative count", "text": "<script>alert(1)</script>"})
    content = replace(
        panel,
        stations=panel.stations.assign(name=long),
        data=replace(panel.data, quarantine=lines),
        attention=(long,),
    )
    table = pd.DataFrame({long: ["a", "b", long], "x": [1.0, 2, 4]})
    stale = replace(panel, counts=panel.counts.head(6 * 24 * 20), data=None, validation=None)
    return {
        "forecast": render_forecast(content),
        "stale": render_forecast(stale),
        "study": render_study(make_study(table, long, table[long])),
    }


@pytest.mark.parametrize("width", [360, 768, 1280])
@pytest.mark.parametrize("name", ["forecast", "stale", "study"])
def test_a_page_is_quiet_offline_and_legible(browser, pages, tmp_path, name, width):
    file = tmp_path / "report.html"
    file.write_text(pages[name], encoding="utf-8")
    page = browser.new_page(viewport={"width": width, "height": 800})
    events, requests = [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda happening: events.append(happening))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(file.as_uri())
    layout = page.evaluate(MEASURE)
    page.close()
    assert (events, requests) == ([], [file.as_uri()])
    assert layout["overflow"] == layout["collisions"] == 0
    assert layout["smallestText"] >= 12
    assert layout["narrowestPlot"] >= 120
