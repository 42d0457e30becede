"""The commands that read files without a run: `check` and `init`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..schemas.errors import InputError
from . import options as o

if TYPE_CHECKING:
    from ..schemas.settings import Settings
    from ..store.shelf import Shelf
    from ..tasks.shared.checking import Checked


@click.command()
@o.group(o.history, o.out("the clean table"), o.reading, o.common)
def check(config: Path | None, out: Path | None, as_json: bool, **options: Any) -> None:
    """Read and repair the history, and say what was understood, changed and set aside."""
    from ..store.files import Stored, replacing
    from ..tasks.shared.out import check_out
    from .summary import say_section, shorten

    settings = o.load(config, options)
    out = check_out(out, settings)
    shelf, checked = _check(settings, as_json)
    files = vars(checked.ingested) | vars(checked.repaired)
    outputs = {name: str(shelf.workspace.locate(file)) for name, file in files.items() if isinstance(file, Stored)}
    if out:
        from ..store.exports import export_table
        from ..tasks.shared.checking import join_clean

        with replacing(out) as draft:
            export_table(join_clean(shelf, checked), draft)
        outputs["out"] = str(out)
    if as_json:
        understood = checked.ingested.understood.model_dump(mode="json")
        told = {"understood": understood, "read": checked.read, "repaired": checked.changed}
        click.echo(json.dumps({"state": "Completed", "outputs": outputs, **told}, indent=2))
        return
    for title, name in (("Ledger", "ledger"), ("Quarantine", "quarantine"), ("Table", "out")):
        say_section(title, [shorten(outputs[name])] if name in outputs else [])


@click.command()
@click.argument("history", nargs=-1, required=True, type=o.PATH)
@click.option("--future", type=o.PATH, metavar="FILE", help="The hours to forecast, with their weather.")
@click.option("--horizon", type=int, metavar="HOURS", help="The hours to forecast. [default: 168]")
@click.option("--force", is_flag=True, help="Replace the files if they exist.")
@o.group(o.reading, o.common)
def init(config: Path | None, force: bool, as_json: bool, **options: Any) -> None:
    """Write a bikecast.toml from what the files show, and a prefect.yaml with the schedules."""
    from ..runtime.project import DEPLOYMENTS_NAME, write_config, write_deployments
    from ..schemas.config import CONFIG_NAME, load_settings
    from ..store.files import replacing
    from .summary import say_section, shorten

    path = (config or Path(CONFIG_NAME)).absolute()
    if path.exists() and not force:
        raise InputError(f"{shorten(path)} exists already. Edit it, or replace it and {DEPLOYMENTS_NAME} with --force.")
    given = o.list_given(options)
    settings = load_settings(None, {"workspace": path.parent / "bikecast-workspace"} | given)
    shelf, checked = _check(settings, as_json)
    from ..tasks.shared.checking import retire_stranger

    retired = retire_stranger(shelf, checked.ingested)
    understood = checked.ingested.understood
    values = {name: getattr(settings, name) for name in given} | understood.model_dump(exclude_defaults=True)
    texts = {path: write_config(values, path.parent)}
    if force or not path.with_name(DEPLOYMENTS_NAME).exists():
        texts[path.with_name(DEPLOYMENTS_NAME)] = write_deployments(understood.timezone or settings.timezone)
    for file, text in texts.items():
        with replacing(file) as draft:
            draft.write_text(text, "utf-8")
    if as_json:
        click.echo(json.dumps({"state": "Completed", "outputs": {file.name: str(file) for file in texts}}))
    else:
        say_section("Model", [retired] if retired else [])
        say_section("Wrote", list(map(shorten, texts)))
        say_section("Next", ["`bikecast run` forecasts once, and `bikecast serve` keeps doing so."])


def _check(settings: "Settings", quiet: bool) -> tuple["Shelf", "Checked"]:
    from ..sources.files import find_files
    from ..store.formats import create_workspace
    from .imports import importing
    from .summary import say_section

    if not settings.history:
        raise InputError("No history was given. Name its files, or set `history` in bikecast.toml.")
    find_files(settings.history)
    with importing():
        from ..store.shelf import Shelf
        from ..tasks.shared.checking import check_files

    shelf = Shelf(create_workspace(settings.workspace))
    checked = check_files(shelf, settings)
    if not quiet:
        say_section("Read", checked.read)
        say_section("Repaired", checked.changed)
    return shelf, checked


COMMANDS = (check, init)
