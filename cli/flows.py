"""The commands that run a flow."""

from pathlib import Path
from typing import Any

import click

from . import options as o


@click.command()
@o.group(o.history, o.forecast, o.out("the forecast"), o.timing, o.model, o.publish, o.force, o.reading, o.common)
def run(**options: Any) -> int:
    """Train, then forecast. With no HISTORY and no settings file, on the bundled example."""
    return _launch("run", options)


@click.command()
@o.group(o.history, o.out("the out-of-fold forecasts"), o.timing, o.model, o.publish, o.force, o.reading, o.common)
def train(**options: Any) -> int:
    """Train a model. It becomes the champion if it passes the gate."""
    return _launch("train", options)


@click.command()
@click.option("--history", "first", type=o.SOURCE, multiple=True, metavar="FILE...", help="Newer counts.")
@click.option("--scenario", type=o.PATH, metavar="FILE", help="What if: weather or inputs to lay over the real ones.")
@o.group(o.history, o.forecast, o.out("the forecast"), o.timing, o.publish, o.reading, o.common)
def predict(first: tuple[Path | str, ...], history: tuple[Path | str, ...], **options: Any) -> int:
    """Forecast with the champion. Newer counts refresh its level, without retraining."""
    return _launch("predict", options | {"history": first + history})


@click.command()
@click.option("--origins", type=int, metavar="N", help="How many past forecasts to replay. [default: 12]")
@click.option("--step-days", type=int, metavar="D", help="The days between origins. [default: 8]")
@click.option("--gap-days", type=int, metavar="D", help="The days by which counts arrive late. [default: 0]")
@click.option("--weather-forecasts", type=o.PATH, multiple=True, metavar="FILE", help="Past forecasts, with `issued`.")
@click.option("--previous-runs", is_flag=True, default=None, help="Take past weather forecasts from Open-Meteo.")
@click.option("--no-publish", is_flag=True, hidden=True, expose_value=False)  # A backtest never publishes.
@o.group(o.history, o.out("the replayed forecasts"), o.timing, o.model, o.reading, o.common)
def backtest(**options: Any) -> int:
    """Replay past forecasts, and score them beside "same hour last week"."""
    return _launch("backtest", options)


@click.command()
@click.argument("file", type=o.PATH)
@click.option("--target", required=True, metavar="COLUMN", help="The column to learn from the others.")
@click.option("--zero-is-missing", multiple=True, metavar="COLUMN", help="Read its zeros as missing. Repeatable.")
@click.option("--recipe", type=click.Choice(["auto", "tree"]), help="The model. [default: auto]")
@click.option("--rounds", type=int, metavar="N", help="Rounds of random search, each narrowed around the best trials.")
@click.option("--encoding", metavar="NAME", help="The file's encoding, such as cp1252.")
@o.group(o.search, o.out("the table with its target filled in"), o.common)
def study(**options: Any) -> int:
    """Learn one column of a table without time from the others."""
    return _launch("study", options)


def _launch(name: str, options: dict[str, Any]) -> int:
    from .launch import launch

    as_json = options.pop("as_json")
    if options.pop("no_publish", False):
        options["publish"] = False
    return launch(name, o.list_given(options), as_json)
