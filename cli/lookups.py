"""The commands that only look at a workspace. They import neither pandas nor Prefect, and need no server."""

import json
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..schemas.errors import InputError
from . import options as o

if TYPE_CHECKING:
    from ..store.runs import RunRecord
    from ..store.workspace import Workspace


def find_workspace(config: Path | None, workspace: Path | None) -> Workspace:
    from ..store.formats import open_workspace

    return open_workspace(o.load(config, {"workspace": workspace}, only=("workspace",)).workspace)


@click.command()
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True, help="How many runs to list.")
@o.common
def runs(limit: int, config: Path | None, workspace: Path | None, as_json: bool) -> None:
    """List the runs, newest first."""
    from ..store.runs import list_runs_unlocked

    place = find_workspace(config, workspace)
    found = [run.with_absolute_paths(place) for run in islice(list_runs_unlocked(place), limit)]
    if as_json:
        click.echo(json.dumps({"runs": [run.model_dump(mode="json") for run in found]}, indent=2))
    else:
        _list_runs(found) if found else click.echo(f"There is no run in {place.root} yet.")


@click.command()
@click.argument("run", required=False)
@click.option("--task", metavar="NAME", help="Only this task's lines, such as repair.")
@o.common
def logs(run: str | None, task: str | None, config: Path | None, workspace: Path | None, as_json: bool) -> None:
    """Print the log of the newest run, or of the one whose id starts with RUN."""
    from ..store.runs import find_run, read_lines
    from .summary import say

    place = find_workspace(config, workspace)
    record = find_run(place, run)
    names = list(dict.fromkeys(each.name for each in record.tasks))
    if task and task not in names:
        raise InputError(f"Run {record.short_id} has no task `{task}`. It has: {', '.join(names) or 'none'}.")
    lines = [line for line in read_lines(place, record) if task in (None, line.task)]
    if as_json:
        click.echo(json.dumps({"run_id": record.run_id, "lines": [line.model_dump(mode="json") for line in lines]}))
    for line in () if as_json else lines:
        say(f"{line.time.astimezone():%Y-%m-%d %H:%M:%S} {line.level:<8}{line.task or record.flow:<15}{line.message}")


@click.command()
@click.argument("run", required=False)
@click.option("--no-open", is_flag=True, help="Only print its path.")
@o.common
def report(run: str | None, no_open: bool, config: Path | None, workspace: Path | None, as_json: bool) -> None:
    """Open the newest report in a browser, or that of RUN."""
    import webbrowser

    from ..store.runs import find_run, list_runs

    place = find_workspace(config, workspace)
    record = find_run(place, run)
    record = record if run else next((each for each in list_runs(place) if "report" in each.outputs), record)
    if "report" not in record.outputs or record.state != "Completed":
        raise InputError(f"Run {record.short_id} did not complete, so it has no report. `bikecast logs` says why.")
    path = place.root / record.outputs["report"]
    click.echo(json.dumps({"run_id": record.run_id, "report": str(path)}) if as_json else path)
    if not (no_open or as_json):
        webbrowser.open(path.as_uri())


@click.command()
@o.common
def models(config: Path | None, workspace: Path | None, as_json: bool) -> None:
    """List the model versions, with the gate's verdict on each."""
    from ..store.models import list_versions, read_pointer
    from .summary import say

    place = find_workspace(config, workspace)
    pointer = read_pointer(place)
    rows = [
        {
            "version": version.number,
            "champion": bool(pointer and pointer.version == version.number),
            "created": version.created.astimezone().isoformat(timespec="seconds"),
            "recipe": version.model.settings.recipe,
            "params": version.model.params,
            "counts_end": version.model.history.end.isoformat(),
            "metrics": version.model.metrics and version.model.metrics.model_dump(),
            "run_id": version.run_id,
            **version.verdict.model_dump(),
        }
        for version in reversed(list_versions(place))
    ]
    if as_json:
        click.echo(json.dumps({"champion": pointer and pointer.version, "models": rows}, indent=2))
        return
    say(f"{'VERSION':<13}{'TRAINED':<12}{'RECIPE':<12}{'COUNTS END':<12}{'MAE':>8}  VERDICT")
    for row in rows:
        name = f"{row['version']}{' champion' * row['champion']}"
        mae = row["metrics"] and f"{row['metrics']['mae']:.2f}"
        verdict = f"{'promoted' if row['promoted'] else 'refused'}: {row['reason']}"
        say(f"{name:<13}{row['created']:.10}  {row['recipe']:<12}{row['counts_end']:.10}  {mae or '-':>8}  {verdict}")


@click.command()
@o.common
def status(config: Path | None, workspace: Path | None, as_json: bool) -> int:
    """Show the champion, the data's age, the live error and the last runs. Exit 1 if a person is needed."""
    from ..store.formats import open_workspace
    from ..store.health import assess_workspace
    from .summary import say_section

    settings = o.load(config, {"workspace": workspace})
    state = assess_workspace(open_workspace(settings.workspace), settings.expected_delay_days)
    if as_json:
        click.echo(state.model_dump_json(indent=2))
        return int(not state.ok)
    if state.trained:
        trained, counts_end = f"{state.trained.astimezone():%Y-%m-%d %H:%M}", f"{state.counts_end:%Y-%m-%d %H:%M}"
        say_section("Champion", [f"version {state.champion} ({state.recipe}), trained {trained}"])
        say_section("Data", [f"the counts end at {counts_end}, {state.data_age_days:,.1f} days ago"])
        say_section("Expected", [state.expected.describe() if state.expected else "not known"])
        say_section("Live", [state.live.describe() if state.live else "no forecast has its true counts yet"])
    if state.forecast_start:
        say_section("Forecast", [f"from {state.forecast_start:%Y-%m-%d %H:%M} to {state.forecast_end:%Y-%m-%d %H:%M}"])
    say_section("Attention", state.attention or ["nothing needs a person"])
    if state.runs:
        click.echo()
        _list_runs(state.runs)
    return int(not state.ok)


def _list_runs(found: Sequence[RunRecord]) -> None:
    from .summary import say

    say(f"{'RUN':<10}{'STARTED':<18}{'FLOW':<10}{'STATE':<11}{'SECONDS':>7}  OUTCOME")
    for run in found:
        told = [
            run.metrics and f"MAE {run.metrics.mae:,.2f}",
            run.state == "Completed" and _name_outcome(run),
            run.error and run.error.partition("\n")[0][:80],
        ]
        seconds = "" if run.seconds is None else f"{run.seconds:.1f}"
        started = f"{run.started.astimezone():%Y-%m-%d %H:%M}"
        outcome = ", ".join(filter(None, told))
        say(f"{run.short_id:<10}{started:<18}{run.flow:<10}{run.state:<11}{seconds:>7}  {outcome}")


def _name_outcome(run: RunRecord) -> str:
    name = run.name_outcome()[0].lower()
    names = ["promoted" if run.promoted and name != "unchanged" else "", "" if name == "completed" else name]
    return ", ".join(filter(None, names))
