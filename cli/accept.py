"""`accept`: say that some doubted data is right."""

import json
from pathlib import Path

import click

from . import options as o
from .lookups import find_workspace


@click.command()
@click.argument("finding", required=False)
@o.common
def accept(finding: str | None, config: Path | None, workspace: Path | None, as_json: bool) -> None:
    """Say that the data of FINDING is right, so that the next run learns from it. With one finding, no id is needed."""
    from ..store.files import write_record
    from ..store.findings import read_findings
    from ..store.journal import hold_workspace
    from .summary import say

    place = find_workspace(config, workspace)
    with hold_workspace(place):
        found = read_findings(place)
        accepted = found.pick(finding)
        write_record(place.findings, found.accept(accepted))
    if as_json:
        click.echo(json.dumps({"state": "Completed", "accepted": accepted.model_dump(mode="json")}))
    else:
        say(f"Accepted {accepted.id}. {accepted.seen}\nThe next training and the next forecast use these counts.")
