import re
import shutil
from contextlib import contextmanager
from dataclasses import replace

import pandas as pd
import pytest
from bikecast.reporting.pages import render_forecast, render_planner, render_study
from bikecast.store.exports import export_forecast

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect
expect.set_options(timeout=30_000)

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
LONG = "Donaudampfschifffahrtsgesellschaft" * 4
MARKUP = '</script><b onclick="x">Pier</b> <a href="//a.test">&amp; %{x}</a><!--'
MEASURE = """() => {
    const ticks = [...document.querySelectorAll(".xaxislayer-above")].map(axis =>
        [...axis.querySelectorAll("text")].map(tick => tick.getBoundingClientRect()).filter(box => box.width)
            .sort((a, b) => a.left - b.left));
    return {
        overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
        cut: [...document.querySelectorAll("nav, .scroll")].filter(box => box.scrollWidth > box.clientWidth).length,
        collisions: ticks.flatMap(boxes => boxes.filter((box, i) => i && box.left < boxes[i - 1].right)).length,
        empty: [...document.querySelectorAll(".plot:has(svg)")].filter(plot =>
            !plot.querySelector(".trace, .hm") || ![...plot.querySelectorAll(".xtick text")]
                .some(tick => tick.textContent.trim() && tick.getBoundingClientRect().width)).length,
    };
}"""


@pytest.fixture(scope="module")
def browser():
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if not executable:
        pytest.skip("chromium is not on PATH")
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=[*QUIET, "--disable-3d-apis"])
        yield browser
        browser.close()


@pytest.fixture
def visit(browser, tmp_path):
    """Open a page in a zone that is not the system's. It must draw every chart, fit, say nothing and fetch nothing."""

    @contextmanager
    def open_page(html, width, link="", now="2023-10-23T06:00Z"):
        (file := tmp_path / "page.html").write_text(html, encoding="utf-8")
        page = browser.new_page(viewport={"width": width, "height": 800}, timezone_id="Pacific/Auckland")
        page.clock.set_fixed_time(now)
        events, requests = [], []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda happening: events.append(happening))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(file.as_uri() + link)
        expect(page.locator(".plot:visible:not(:has(svg))")).to_have_count(0)
        assert page.evaluate(MEASURE) == {"overflow": 0, "cut": 0, "collisions": 0, "empty": 0}
        yield page
        page.close()
        assert (events, [url.split("#")[0] for url in requests]) == ([], [file.as_uri()])

    return open_page


@pytest.fixture(scope="module")
def planner(make_planner):
    """The clocks go back in its week."""
    content = make_planner(100, zone="Europe/Berlin", start="2023-10-23")
    middling = content.coming.rows.groupby("station")["count"].sum().sort_values().index[50]
    names = content.stations.set_index("station")["name"].copy()
    names[[middling, "S001", "S002"]] = "Łódź Südstraße", MARKUP, LONG
    return replace(content, stations=content.stations.assign(name=names.to_numpy())), middling


def read_numbers(page, time):
    """Those of a row of the table, after its time."""
    cells = page.locator(f'#numbers tr[data-time="{time}"]').last.locator("td").all_inner_texts()[1:]
    return [
        float(number) / (100 if percent else 1) for number, percent in re.findall(r"(-?[\d.]+)(%?)", " ".join(cells))
    ]


@pytest.mark.parametrize("width", [390, 1280])
def test_a_planner_finds_a_station_by_name_and_reads_the_numbers_of_the_csv(visit, planner, tmp_path, width):
    content, station = planner
    export_forecast({"forecast": content.coming.rows}, tmp_path / "latest.csv")
    csv = pd.read_csv(tmp_path / "latest.csv").query("station == @station").set_index("datetime")
    csv = csv[["count", "p10", "p90", "arrivals", "bikes", "p_empty", "p_full", "net", "net_p10", "net_p90"]]
    with visit(render_planner(content), width) as page:
        page.get_by_role("searchbox").fill("SUDSTRASSE lodz")
        expect(page.locator("#hours h3")).to_have_text(f"Łódź Südstraße {station}")
        assert page.url.endswith(f"#station={station}")
        for time in ("2023-10-23 17:00:00+02:00", "2023-10-26 08:00:00+02:00", "2023-10-29 02:00:00+01:00"):
            assert read_numbers(page, time[:16]) == csv.loc[time].dropna().tolist()
        assert page.evaluate("document.querySelector('#rides').data.at(-1).y") == csv["count"].tolist()
        expect(page.locator("#stock .trace")).to_have_count(4)
        page.locator("#period").select_option(label="Sun 29 Oct 2023")
        expect(page.locator("#numbers tbody tr")).to_have_count(25)
        expect(page.get_by_text("out of date").filter(visible=True)).to_have_count(0)


def test_a_link_and_the_map_open_a_station_whose_name_stays_text_and_the_moves_print_on_a_sheet(visit, planner):
    with visit(render_planner(planner[0]), 1280, "#station=S001", now="2023-10-24T06:00Z") as page:
        expect(page.locator("#hours h3")).to_have_text(f"{MARKUP} S001")
        expect(page.locator("#hours")).to_be_in_viewport()
        expect(page.locator(".map .annotation")).to_contain_text(MARKUP)
        assert page.locator("main b, svg a").count() == 0
        mark = page.locator(".map .scatterlayer .trace").last.locator(".point").last
        mark.hover(force=True)
        expect(page.locator(".map .hovertext")).to_contain_text("Take 6")
        mark.click(force=True)
        expect(page.locator("#about")).to_contain_text("Take 6")
        page.goto(page.url.split("#")[0] + "#station=gone")
        expect(page.locator("#about")).to_contain_text("no station with the id “gone”")
        expect(page.get_by_text("out of date").filter(visible=True)).to_have_text(re.compile("^This list"))
        page.emulate_media(media="print")
        expect(page.locator(".sheet").get_by_text("S002", exact=True)).to_be_visible()
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format="Letter"))) == 1


def test_a_long_list_gets_its_last_rows_by_scrolling_or_by_search(visit, make_planner):
    with visit(render_planner(make_planner(210, days=1, known="nothing")), 390) as page:
        last = page.locator(".finder tbody tr").last
        expect(last).to_be_hidden()
        station = last.locator("small").text_content()
        page.locator(".finder .scroll").evaluate("list => list.scrollTo(0, list.scrollHeight)")
        expect(last).to_be_visible()
        page.get_by_role("searchbox").fill(station)
        expect(page.locator(".finder tbody tr:visible")).to_contain_text([station])


def test_one_system_by_the_day_has_its_days(visit, make_planner):
    content = make_planner(0, days=30, known="nothing", daily=True)
    with visit(render_planner(content), 390) as page:
        expect(page.locator("#numbers tbody tr")).to_have_count(30)
        assert read_numbers(page, "2023-04-04 00:00")[0] == content.coming.rows["count"].round(2).iloc[-1]


def test_the_report_fits_a_phone_and_opens_any_station(visit, panel):
    lines = pd.DataFrame({"file": [LONG], "line": 2, "reason": "negative count", "text": "<script>alert(1)</script>"})
    data = replace(panel.data, quarantine=lines)
    content = replace(panel, stations=panel.stations.assign(name=LONG), data=data, attention=(LONG,), system=LONG)
    with visit(render_forecast(content), 360) as page:
        page.get_by_role("searchbox").fill("s004")
        expect(page.locator("#hours h3")).to_contain_text("S004")
        wanted = panel.coming.rows.set_index(["station", "datetime"])["count"].round(2)[
            "S004", pd.Timestamp("2023-04-20 17:00")
        ]
        assert read_numbers(page, "2023-04-20 17:00")[0] == wanted


def test_the_study_fits_a_phone(visit, make_study):
    table = pd.DataFrame({LONG: ["a", "b", LONG], "x": [1.0, 2, 4]})
    with visit(render_study(make_study(table, LONG, table[LONG])), 360) as page:
        expect(page.locator(".js-plotly-plot")).to_have_count(1)
