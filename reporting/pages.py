"""Reports as HTML: one file that needs no network and runs no script. The same content gives the same bytes."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from .blocks import Page
from .canvas import SIDE
from .content import ForecastReport, StudyReport
from .forecast_page import compose_forecast_page
from .study_page import compose_study_page

TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_forecast(content: ForecastReport) -> str:
    return _render(compose_forecast_page(content))


def render_study(content: StudyReport) -> str:
    return _render(compose_study_page(content))


def _render(page: Page) -> str:
    return TEMPLATES.get_template("page.html").render(page=page, side=SIDE)
