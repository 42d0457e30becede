"""The commands that read files without a run: `check` and `init`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..schemas.errors import InputError
from . import options as o

if TYPE_CHECKING:
    from ..runtime.local import LocalRunner
    from ..schemas.settings import Settings
    from ..store.results import Ingested


@click.command()
@o.group(o.history, o.out("the clean table"), o.reading, o.common)
def check(config: Path | None, out: Path | None, as_json: bool, **options: Any) -> None:
    """Read and repair the history, and say what was understood, changed and set aside."""
    from ..runtime.options import RunOptions, check_out
    from ..store.files import replacing
    from .summary import say_section, shorten

    settings = o.load(config, options)
    out = check_out(RunOptions(out=out), settings)
    runner, history = _ingest_and_repair(settings, as_json)
    outputs = {name: str(runner.tables.workspace.locate(file)) for name, file in runner.outputs.items()}
    if out:
        from ..forecasting.cleaning.clean_table import join_clean_table
        from ..store.exports import export_table

        clean = (runner.tables.read(runner.outputs[name]) for name in ("clean_counts", "clean_weather", "stations"))
        with replacing(out) as draft:
            export_table(join_clean_table(*clean), draft)
        outputs["out"] = str(out)
    if as_json:
        told = {"understood": history.understood.model_dump(mode="json"), "read": runner.cautions + _list_read(runner)}
        told["repaired"] = runner.lines["repair"]
        click.echo(json.dumps({"state": "Completed", "outputs": outputs, **told}, indent=2))
        return
    for title, name in (("Ledger", "ledger"), ("Quarantine", "quarantine"), ("Table", "out")):
        say_section(title, [shorten(outputs[name])] if name in outputs else [])


@click.command()
@click.argument("history", nargs=-1, required=True, type=o.SOURCE)
@o.group(o.future, o.horizon)
@click.option("--force", is_flag=True, help="Replace the files if they exist.")
@o.group(o.reading, o.common)
def init(config: Path | None, force: bool, as_json: bool, **options: Any) -> None:
    """Write a bikecast.toml from what the files show, and a prefect.yaml with the schedules."""
    from ..runtime.project import DEPLOYMENTS_NAME, write_config, write_deployments
    from ..schemas.config import CONFIG_NAME, load_settings
    from ..schemas.settings import Settings
    from ..store.files import replacing
    from .summary import say_section, shorten

    path = (config or Path(CONFIG_NAME)).absolute()
    if path.exists() and not force:
        raise InputError(f"{shorten(path)} exists already. Edit it, or replace it and {DEPLOYMENTS_NAME} with --force.")
    given = o.list_given(options)
    settings = load_settings(None, {"workspace": path.parent / Settings().workspace} | given)
    runner, history = _ingest_and_repair(settings, as_json)
    retired, understood = _retire_other_champion(runner, history), history.understood
    values = {name: getattr(settings, name) for name in given} | understood.model_dump(exclude_defaults=True)
    texts = {path: write_config(values, path.parent)}
    if force or not path.with_name(DEPLOYMENTS_NAME).exists():
        texts[path.with_name(DEPLOYMENTS_NAME)] = write_deployments(understood.timezone or settings.timezone)
    for file, text in texts.items():
        with replacing(file) as draft:
            if file == path:
                draft.touch(0o600)  # The settings will hold keys and the URLs of alerts.
            draft.write_text(text, "utf-8")
    if as_json:
        click.echo(json.dumps({"state": "Completed", "outputs": {file.name: str(file) for file in texts}}))
    else:
        say_section("Model", [retired] if retired else [])
        say_section("Wrote", list(map(shorten, texts)))
        say_section("Next", ["`bikecast run` forecasts once, and `bikecast serve` keeps doing so."])


def _ingest_and_repair(given: Settings, quiet: bool) -> tuple[LocalRunner, Ingested]:
    """The first stages of a training, with no server. Neither the weather service nor the feed is asked."""
    from ..sources.files.find import find_files, require_history

    require_history(given.history)
    # A wrong path need not wait for the imports.
    find_files([path for path in given.history if isinstance(path, Path)])
    from ..forecasting.features.workdays import check_country
    from ..runtime.copies import localise
    from ..runtime.local import LocalRunner
    from ..store.formats import create_workspace
    from ..store.tables import TableStore
    from ..tasks.fetch import fetch
    from ..tasks.ingest import ingest, refuse_renumbering
    from ..tasks.repair import repair
    from ..tasks.weather import add_weather
    from .summary import say_section

    settings = localise(given)
    check_country(settings.country)
    runner = LocalRunner(TableStore(create_workspace(settings.workspace)), settings.workers)
    with runner.running():
        fetch(settings)
        history = ingest(settings.history, settings.stations, settings)
        refuse_renumbering(history)
        offline = settings.model_copy(update={"latitude": None, "gbfs_url": None})
        history = add_weather(history, settings.weather, offline)
        if settings.stations or settings.status:  # These stages load SciPy, a tenth of a quick check's time.
            from ..tasks.expose import expose
            from ..tasks.status import add_status

            history = expose(add_status(history, settings.stations, settings.status, offline, None))
        repair(history.counts, history.weather, history.unreadable, settings)
    if not quiet:
        say_section("Read", _list_read(runner))
        say_section("Repaired", runner.lines["repair"])
        say_section("Look", runner.cautions)
    return runner, history


def _list_read(runner: LocalRunner) -> list[str]:
    return [line for task in ("fetch", "ingest", "weather", "status") for line in runner.lines.get(task, [])]


def _retire_other_champion(runner: LocalRunner, history: Ingested) -> str | None:
    """A workspace that is being set up for this history loses the champion of another, such as the example's."""
    from ..store.champion import has_new_counts
    from ..store.journal import hold_workspace
    from ..store.models import read_champion, retire_champion
    from ..tasks.recognise import recognise

    workspace = runner.tables.workspace
    with hold_workspace(workspace), runner.running():
        champion = read_champion(workspace)
        if not (champion and has_new_counts(workspace, champion, history)):
            return None
        if not recognise(champion.model, history, force=True, has_settings_file=False).new_start:
            return None
        retire_champion(workspace)
    return f"version {champion.number} learnt from another history, and is the champion no longer"
