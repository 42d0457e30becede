"""Pages as HTML: one file that holds Plotly's script and fetches nothing. The same content gives the same bytes."""

import base64
import hashlib
from datetime import datetime
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from .blocks import Json, Page
from .content import OUTCOME_MARK, ForecastReport, PlannerContent, StudyReport
from .forecast_page import compose_forecast_page
from .planner_page import compose_planner_page
from .study_page import compose_study_page
from .wording import say_issue

FOLDER = Path(__file__).with_name("templates")
TEMPLATES = Environment(
    loader=FileSystemLoader(FOLDER), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}


def render_forecast(content: ForecastReport) -> str:
    return _render(compose_forecast_page(content))


def render_planner(content: PlannerContent) -> str:
    return _render(compose_planner_page(content))


def stamp_planner(html: str, issued: datetime, version: int, zone: str | None) -> str:
    """A cached page cannot know when its forecast is first issued, so its published copy is told."""
    return html.replace(OUTCOME_MARK, say_issue(issued, version, zone), 1)


def render_study(content: StudyReport) -> str:
    return _render(compose_study_page(content))


def _render(page: Page) -> str:
    return TEMPLATES.get_template("page.html").render(page=page, **_read_scripts())


@cache
def _read_scripts() -> Json:
    """With their hashes, since the page's Content-Security-Policy lets no other script run."""
    library = distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
    plotly, script = (Path(str(path)).read_text("utf-8") for path in (library, FOLDER / "page.js"))
    hashes = [base64.b64encode(hashlib.sha256(text.encode()).digest()).decode() for text in (plotly, script)]
    return {"plotly": plotly, "script": script, "hashes": hashes}
