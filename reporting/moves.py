"""The plan in the crew's words: what each station needs, and the lists of moves or targets."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from ..schemas.columns import OUT_OF_SERVICE, RIDE_DECIMALS, ForecastFlag
from ..schemas.times import DAY
from .blocks import Cell, Expiry, Fact, Json, Section, TableBlock, make_table
from .charts import BLUE, GREY, ORANGE
from .places import Mark, link_stations
from .wording import UNDEFINED, say_count, say_day, say_number

SHEET_ROWS = 100  # What two columns of A4 or Letter hold.
SHEET_ID_LENGTH = 12  # Characters. A longer id, such as a UUID, takes a line of its own on paper.
BRING, TAKE, LEAVE = "Bring bikes", "Take bikes", "Leave as it is"
FULLER, EMPTIER, HALF = "Start fuller", "Start emptier", "Half full will do"
UNREPORTED, UNPLANNED = "No recent status", "No capacity known"
CLOSED, SILENT, STOPPED = "Closed", "No rides lately", "Out of service"
NO_ADVICE = {ForecastFlag.CLOSED.value: CLOSED, ForecastFlag.DEAD_FEED.value: SILENT, OUT_OF_SERVICE: STOPPED}
WHY_NO_ADVICE = {
    CLOSED: "There is no advice, since it is closed.",
    SILENT: "There is no advice, since it has had no rides lately. Check whether it works, and its counts arrive.",
    STOPPED: "There is no advice, since it reports that it does not rent bikes, or does not take them back.",
}
LEFT_OUT = {UNREPORTED: "for lack of a recent status", CLOSED: "as closed", SILENT: "for lack of recent rides"}
LEFT_OUT |= {STOPPED: "as out of service"}
UP, DOWN, STEADY, UNKNOWN = (
    Mark(BLUE, "triangle-up"),
    Mark(ORANGE, "triangle-down"),
    Mark(GREY),
    Mark(GREY, "circle-open"),
)
NEED_MARKS = {UNPLANNED: Mark(GREY, "square-open"), UNREPORTED: UNKNOWN, LEAVE: STEADY, HALF: STEADY}
NEED_MARKS |= {CLOSED: Mark(GREY, "x"), STOPPED: Mark(GREY, "cross"), SILENT: Mark(GREY, "diamond-open")}
NEED_MARKS |= {BRING: UP, FULLER: UP, TAKE: DOWN, EMPTIER: DOWN}


def has_status(plan: pd.DataFrame) -> bool:
    return "move" in plan and bool(plan["move"].notna().any())


def list_needs(plan: pd.DataFrame, stations: pd.Index) -> pd.DataFrame:
    """By id: a `kind` of NEED_MARKS, a `weight` in bikes and a short `text`."""
    if has_status(plan):
        move = plan["move"].astype(float)
        kinds = np.select([move > 0, move < 0, move == 0], [BRING, TAKE, LEAVE], UNREPORTED)
        weights = move.abs().fillna(0)
        texts = [f"{kind.split()[0]} {size:.0f}" if size else kind for kind, size in zip(kinds, weights, strict=True)]
    else:
        half = plan["capacity"] / 2
        kinds = np.select([plan["low"] > np.ceil(half), plan["high"] < np.floor(half)], [FULLER, EMPTIER], HALF)
        weights = (plan["target"] - half).abs().where(kinds != HALF, 0)
        texts = [f"Start with {target}" for target in plan["target"]]
    needs = pd.DataFrame({"kind": kinds, "weight": weights, "text": texts}).set_index(plan["station"])
    reasons = plan.set_index("station")["flag"].map(NO_ADVICE).dropna()
    needs.update(pd.DataFrame({"kind": reasons, "weight": 0.0, "text": reasons}))
    return needs.reindex(stations).fillna({"kind": UNPLANNED, "weight": 0, "text": UNPLANNED})


def describe_stations(plan: pd.DataFrame, needs: pd.DataFrame) -> dict[Hashable, Json]:
    texts = needs["text"].to_dict()
    return {
        row["station"]: {"summary": _describe_station(row, texts.get(row["station"], "")), "capacity": row["capacity"]}
        for row in plan.to_dict("records")
    }


def describe_plan(plan: pd.DataFrame) -> Iterator[Fact]:
    if has_status(plan):
        moving = plan[plan["move"].fillna(0) != 0]
        bikes = int(moving["move"].clip(lower=0).sum())
        yield Fact("Bikes to move", f"{bikes:,}", f"At {say_count(len(moving), 'station')}")
        at_risk = f"Of {plan['lost_as_is'].sum():,.0f} that empty and full stations would lose in 24 hours"
        yield Fact("Rides that this saves", f"{moving['saved'].sum():z,.0f}", at_risk)


def show_plan(plan: pd.DataFrame, names: pd.Series, start: pd.Timestamp) -> Section:
    """`names` has every station, the busiest first."""
    period = f"the 24 hours from {say_day(start)}, {start:%H:%M}"
    expiry = Expiry((start + DAY).isoformat(), f"This list is out of date: it was made for {period}.")
    kinds, knows_stock = list_needs(plan, names.index)["kind"], has_status(plan)
    counts = {why: int((kinds == kind).sum()) for kind, why in LEFT_OUT.items()}
    left_out = "".join(f" Left out, {why}: {say_count(count, 'station')}." for why, count in counts.items() if count)
    plan = plan[~plan["flag"].isin(NO_ADVICE)].set_index("station").join(names.rename("name"), how="inner")
    plan["has_namesake"] = names.duplicated(keep=False).reindex(plan.index)
    if not knows_stock:
        lead = f"The bikes that each station should start with, for {period}. Moves need a recent status.{left_out}"
        return Section(
            "Targets", lead, (_tabulate_targets(plan.reindex(names.index.intersection(plan.index))),), expiry, True
        )
    plan = plan.sort_values("saved", ascending=False, kind="stable")
    move, lead = plan["move"].fillna(0), f"For {period}. Those that save the most rides come first.{left_out}"
    take, bring = plan[move < 0], plan[move > 0]
    if take.empty and bring.empty:
        lead = f"No move is worth making for {period}.{left_out}"
        return Section("Moves", lead, (_tabulate_targets(plan),), expiry, True)
    tables = _tabulate_moves("take", take, len(bring)), _tabulate_moves("bring", bring, len(take))
    return Section("Moves", lead, tables, expiry, True)


def _link(plan: pd.DataFrame) -> list[Cell]:
    """So that the list fits its sheet, a long id is printed only where the name does not tell the station."""
    cells = zip(link_stations(plan["name"]), plan["has_namesake"], strict=True)
    return [replace(cell, prints_aside=shared or len(cell.aside) <= SHEET_ID_LENGTH) for cell, shared in cells]


def _tabulate_moves(verb: Literal["take", "bring"], moves: pd.DataFrame, other_rows: int) -> TableBlock:
    bikes, way = say_count(int(moves["move"].abs().sum()), "bike"), "from" if verb == "take" else "to"
    numbers = {
        verb.capitalize(): [str(abs(move)) for move in moves["move"]],
        "Now": [Cell(str(now), f"of {docks}") for now, docks in zip(moves["bikes"], moves["capacity"], strict=True)],
        "If left": [_name_trouble(row) for row in moves.to_dict("records")],
        "Rides saved": [f"{saved:z.{RIDE_DECIMALS}f}" for saved in moves["saved"].round(RIDE_DECIMALS)],
    }
    title = f"{verb.capitalize()} {bikes} {way} {say_count(len(moves), 'station')}"
    printed = max(SHEET_ROWS // 2, SHEET_ROWS - other_rows)
    return make_table(title, {"Station": _link(moves)}, numbers, role=verb, printed=printed)


def _tabulate_targets(plan: pd.DataFrame) -> TableBlock:
    numbers = {
        "Target": map(str, plan["target"]),
        "Nearly as good": [f"{low} – {high}" for low, high in zip(plan["low"], plan["high"], strict=True)],
        "Docks": map(str, plan["capacity"]),
    }
    texts, title = {"Station": _link(plan)}, f"Targets for {say_count(len(plan), 'station')}"
    return make_table(title, texts, numbers, size="wide", role="targets", printed=SHEET_ROWS)


def _name_state(row: dict[Any, Any]) -> str:
    return "empty" if row["bikes"] == 0 else "full" if row["bikes"] >= row["capacity"] else ""


def _list_troubles(row: dict[Any, Any]) -> list[tuple[pd.Timestamp, str]]:
    """Those that are still to come, the soonest first."""
    states = {"empty", "full"} - {_name_state(row)}
    return sorted((row[f"{state}_at"], state) for state in states if pd.notna(row[f"{state}_at"]))


def _name_trouble(row: dict[Any, Any]) -> Cell:
    if state := _name_state(row):
        return Cell(state.capitalize(), "now")
    return next((Cell(state.capitalize(), f"{time:%a %H:%M}") for time, state in _list_troubles(row)), Cell(UNDEFINED))


def _describe_troubles(row: dict[Any, Any]) -> str:
    later = " and ".join(f"{state} from {time:%a %H:%M}" for time, state in _list_troubles(row))
    if state := _name_state(row):
        return f" It is {state} now{later and f', and if left it is likely {later}'}."
    return later and f" If left, it is likely {later}."


def _describe_station(row: dict[Any, Any], need: str) -> str:
    docks, is_reported = say_count(row["capacity"], "dock"), pd.notna(row.get("bikes"))
    stock = f"It has {say_count(row['bikes'], 'bike')} in {docks}." if is_reported else f"It has {docks}."
    if need in WHY_NO_ADVICE:
        return f"{WHY_NO_ADVICE[need]} {stock}"
    target = f"Its target is {row['target']}, and {row['low']} to {row['high']} is nearly as good."
    if row["flag"] == ForecastFlag.NEW_STATION:
        target += " The station is new, so this is less sure."
    if not is_reported:
        return f"No move can be advised, since it has no recent status. {stock} {target}"
    saves = f", which saves {say_number(round(row['saved'], RIDE_DECIMALS))} rides" if row["move"] else ""
    return f"{need}{saves}. {stock} {target}{_describe_troubles(row)}"
