"""What the terminal says when a run has ended."""

import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from ..schemas.remote import mask_url
from ..store.runs import LogLine, RunRecord, list_runs, read_lines
from ..store.workspace import Workspace

MAX_LINES = 8  # Of one task's log. `bikecast logs` has the rest.
TOLD_TASKS = {"fetch": "Fetched"}
TOLD_TASKS |= {"ingest": "Read", "weather": "Weather", "status": "Status", "expose": "Demand", "repair": "Repaired"}
TOLD_TASKS |= {"past-forecasts": "Foreseen", "stock": "Stock"}
TOLD_TASKS |= {"predict": "Forecast", "plan": "Plan", "scenario": "What if", "contrast": "Scenario", "fill": "Filled"}
TOLD_TASKS |= {"deliver": "Delivered"}
READING_TASKS = ("ingest", "weather", "status", "expose", "repair")
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def finish(workspace: Workspace, run: RunRecord, as_json: bool) -> int:
    """Print a run's outcome, and give the exit code."""
    if as_json:
        click.echo(run.with_absolute_paths(workspace).model_dump_json(indent=2))
    if run.state != "Completed":
        more = f"\nThe run {run.state.lower()}. `bikecast logs {run.short_id}` has more."
        details = "" if run.bad_input or run.state == "Cancelled" else more
        say(add_command(f"{run.error}{details}", run.suggested), err=True)
        return 2 if run.bad_input else 1
    if not as_json:
        _summarize(workspace, run.with_absolute_paths(workspace))
    return 0


def add_command(message: str, suggested: Sequence[str] | None) -> str:
    """The message, with the options in its last line made into this command as it should be run again."""
    if not suggested or "trigger" in sys.argv[1:2]:
        return message
    explanation, command = (
        message.rpartition("\n")[0],
        shlex.join(["bikecast", *map(mask_url, sys.argv[1:]), *suggested]),
    )
    return f"{explanation}\nIf that is right, run: {command}"


def say(text: str, err: bool = False) -> None:
    """Text from a user's file must not steer the terminal."""
    click.echo(CONTROL.sub("?", text), err=err)


def say_section(title: str, lines: Sequence[str]) -> None:
    for place, line in enumerate(lines):
        say(f"{'' if place else title:<11}{line}")


def shorten(path: str | Path) -> str:
    path = Path(path)
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _summarize(workspace: Workspace, run: RunRecord) -> None:
    click.echo()
    completed = (each for each in list_runs(workspace) if each.state == "Completed")
    earlier = next((each for each in completed if each.started < run.started), None)
    known = {_blur(line) for line in read_lines(workspace, earlier)} if earlier else set()
    lines = list(read_lines(workspace, run))
    # A scenario's own `predict` is summed up by `contrast`, and the plan would pass for the scenario's.
    real = next((place for place, line in enumerate(lines) if line.task == "scenario"), len(lines))
    if real < len(lines):
        lines = [line for at, line in enumerate(lines) if line.task != "plan" and (at < real or line.task != "predict")]
    for task, title in TOLD_TASKS.items():
        if task == "predict":
            _say_scores(run)
        own = list({line.message: line for line in lines if line.task == task and not line.chatter}.values())
        cautions = [line.message for line in own if line.level != "INFO"]
        # Of the notes on the input, those that the last run had too are left out, but for the sum of what was read.
        news = [line for line in own if _blur(line) not in known or (task == "ingest" and line is own[-1])]
        told = [line.message for line in (news if task in READING_TASKS else own) if line.level == "INFO"]
        more = [f"... `bikecast logs --task {task}` has {len(told) - MAX_LINES} more"] if len(told) > MAX_LINES else []
        say_section(title, told[: MAX_LINES - 1] + more + told[MAX_LINES - 1 :][-1:])
        say_section("Look", cautions)
        if task == "predict":
            rest = len(run.reasons) - MAX_LINES
            say_section("Why", run.reasons[:MAX_LINES] + [f"... the report has {rest} more"] * (rest > 0))
    others = (line for line in lines if line.task not in (None, *TOLD_TASKS) and not line.chatter)
    warnings = dict.fromkeys(line.message for line in others if line.level != "INFO")
    say_section("Look", [warning for warning in warnings if f"promoted: {run.verdict}" not in warning])
    say_section("Attention", run.attention)
    table = next(
        filter(None, map(run.outputs.get, ("out", "scenario", "latest_csv", "forecast", "backtest", "filled"))), None
    )
    if table and (run.flow != "train" or "out" in run.outputs):
        say_section("Table", [shorten(table)])
    say_section("Page", [shorten(run.outputs["page"])] if "page" in run.outputs else [])
    say_section("Report", [shorten(run.outputs["report"])])


def _blur(line: LogLine) -> tuple[str | None, str]:
    """A note without its numbers and the names of its files, which change with each export."""
    return line.task, re.sub(r"^\S+\.\w+( and [\d,]+ more)?: |[\d,]+s?", "", line.message)


def _say_scores(run: RunRecord) -> None:
    scores = [run.metrics.describe()] if run.metrics else []
    if run.baseline:
        scores.append(f'"same hour last week" has MAE {run.baseline.mae:,.2f}')
    if run.cv_accuracy is not None:
        scores.append(f"accuracy {run.cv_accuracy:.3f} in cross-validation, {run.accuracy:.3f} on the hold-out")
    say_section("Scores", scores)
    if run.promoted:
        say_section("Model", [f"version {run.version} is the champion: {run.verdict}"])
    elif run.verdict and run.trial:
        say_section("Model", [f"a trial, so the champion stays. The gate says: {run.verdict}"])
    elif run.verdict:
        say_section("Model", [f"version {run.version} is refused, and the champion stays: {run.verdict}"])
