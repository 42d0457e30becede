"""Lay out the planner's page: the week, the crew's moves, the map and each station's hours."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..schemas.times import DAY, end_of
from .blocks import Expiry, Page, Section
from .charts import BLUE
from .content import PlannerContent
from .headline import describe_forecast, explain_flags, list_details
from .hours import pack_hours
from .moves import DOWN, NEED_MARKS, STEADY, UP, describe_plan, describe_stations, has_status, list_needs, show_plan
from .places import Mark, chart_map, make_finder, name_stations, sum_rides
from .timeline import Window, choose_window, show_coming
from .wording import say_count, say_time

EVEN_BIKES = 2  # A smaller gain or loss in a day is within chance at any station.
FLOW_MARKS = {"About even": STEADY, "Loses bikes": UP, "Gains bikes": DOWN}


def compose_planner_page(content: PlannerContent) -> Page:
    if content.plan is not None and "flag" not in content.plan:  # The column is optional.
        content = replace(content, plan=content.plan.assign(flag=""))
    coming, plan = content.coming, content.plan
    window = choose_window(coming.system, content.step, content.start)
    rides = (
        sum_rides(coming.rows[coming.rows["datetime"].between(window.first, window.last)])
        if "station" in coming.rows
        else None
    )
    facts, sections = [*describe_forecast(window)], []
    if rides is None:
        hours = pack_hours(coming.rows, coming.system, window, pd.Series(), {})
        sections.append(Section(f"{window.step.capitalize()}s", "", (hours,)))
    else:
        names = name_stations(rides.index.union(sum_rides(coming.rows).index, sort=False), content.stations)
        if plan is not None and len(plan):
            facts += describe_plan(plan)
            sections.append(show_plan(plan, names, content.start))
        sections.append(_show_stations(content, window, names, rides.reindex(names.index, fill_value=0)))
    end = end_of(coming.system["datetime"], daily=window.step == "day")
    details = [f"From {say_time(window.first, window.step)}", f"Recipe {content.recipe}"]
    return Page(
        system=content.system,
        title=f"Forecast for {window.span}",
        details=list_details(details, 0 if rides is None else len(rides), window.first, content.credit),
        facts=tuple(facts),
        attention=content.attention,
        notes=tuple(explain_flags(coming.rows, window.step)),
        opening=tuple(show_coming(coming, window)),
        sections=tuple(sections),
        expiry=Expiry(end.isoformat(), f"This forecast is out of date: it ended on {say_time(end, 'hour')}."),
    )


def _show_stations(content: PlannerContent, window: Window, names: pd.Series, rides: pd.Series) -> Section:
    """The map shows the best that is known of a station's need: its move, its target, its net flow or its rides."""
    rows, plan, about = content.coming.rows, content.plan, {}
    if plan is not None and len(plan):
        shown, marks, heading = list_needs(plan, names.index), NEED_MARKS, "Needs"
        title, about = "What each station needs", describe_stations(plan, shown)
        note = f"A larger mark is {'a larger move' if has_status(plan) else 'a target further from half full'}."
    elif "net" in rows:
        first_day = rows[rows["datetime"].between(window.first, window.first + DAY, inclusive="left")]
        net = sum_rides(first_day, "net").reindex(names.index, fill_value=0)
        even, loses, gains = FLOW_MARKS
        kinds = np.select([net <= -EVEN_BIKES, net >= EVEN_BIKES], [loses, gains], even)
        shown = pd.DataFrame({"kind": kinds, "weight": net.abs(), "text": [f"{n:+z.0f} bikes" for n in net]})
        marks, heading, title = FLOW_MARKS, "First 24 hours", "Where bikes drain away and pile up"
        note = "Arrivals less departures in the first 24 hours. A larger mark is a larger change."
    else:
        shown = pd.DataFrame({"kind": "", "weight": rides, "text": [say_count(round(n), "ride") for n in rides]})
        marks, heading, title, note = {"": Mark(BLUE)}, "", "Where rides start", "A larger dot has more rides."
    places = tuple(
        chart_map(title, f"{note} Choose one to open it.", content.stations, shown.assign(name=names), marks)
    )
    texts, numbers = {heading: shown["text"]} if heading else {}, {"Rides": [f"{count:,.0f}" for count in rides]}
    note = f"The busiest come first, by their rides for {window.span}."
    if not places:
        note += " There is no map, since no station has coordinates."
    finder = make_finder(names, texts, numbers, note, "half" if places else "wide")
    return Section("Stations", "", (*places, finder, pack_hours(rows, content.coming.system, window, names, about)))
