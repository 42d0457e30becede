"""The commands that keep bikecast running: `serve`, `trigger`, `test-alert`, `rollback` and `prune`."""

import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from ..schemas.errors import InputError, ServiceError
from . import options as o
from .lookups import find_workspace


@click.command()
@click.option("--port", type=int, help="The port on 127.0.0.1. [default: 4200]")
@o.place
def serve(config: Path | None, **options: Any) -> None:
    """Run the server, its UI, a worker and the schedules of prefect.yaml, until stopped."""
    from ..runtime.defaults import keep_private
    from ..runtime.project import DEPLOYMENTS_NAME, write_deployments
    from ..schemas.config import find_config
    from .launch import show_progress

    if not (path := find_config(config)):
        raise InputError("There is no bikecast.toml here. `bikecast init HISTORY` writes one.")
    settings, deployments = o.load(path, options), path.with_name(DEPLOYMENTS_NAME)
    if not deployments.exists():
        deployments.write_text(write_deployments(settings.timezone), "utf-8")
    keep_private()
    show_progress()
    from ..runtime import serving

    with suppress(KeyboardInterrupt):
        serving.serve(path, settings)
    click.echo("Stopped.", err=True)


@click.command()
@click.argument("deployment", default="forecast")
@o.pairs("--param", "parameters", "NAME=VALUE", "A parameter of the flow, such as origins=4. Repeatable.", typed=True)
@o.group(o.as_of, o.publish, o.force, o.common)
def trigger(
    deployment: str, parameters: dict[str, Any] | None, as_of: str | None, no_publish: bool, force: bool, **options: Any
) -> int:
    """Start DEPLOYMENT (forecast, retrain or backtest) now, follow its log, and exit with its result."""
    from ..schemas.config import find_config
    from .triggering import trigger_run

    flags = {"as_of": as_of, "publish": False if no_publish else None, "force": force or None}
    workspace = find_workspace(options["config"], options["workspace"])
    folder = (find_config(options["config"]) or workspace.root).parent
    return trigger_run(workspace, folder, deployment, (parameters or {}) | o.list_given(flags), options["as_json"])


@click.command("test-alert")
@o.common
def send_test_alert(config: Path | None, as_json: bool, **options: Any) -> int:
    """Send a test alert to each of `alert_urls`. Exit 1 if one does not take it."""
    from ..runtime.delivery import deliver, name_service
    from .summary import say

    settings, results = o.load(config, options), []
    if not settings.alert_urls:
        raise InputError("There is nowhere to send it. Set `alert_urls` in bikecast.toml, or BIKECAST_ALERT_URLS.")
    body = f"The alerts of {settings.workspace} arrive here. Nothing needs to be done."
    for place, secret in enumerate(settings.alert_urls, 1):
        url, error = secret.get_secret_value(), None
        try:
            deliver(url, "test", "bikecast: a test alert", body)
        except ServiceError as cause:
            error = str(cause)
        service = name_service(url)
        results.append({"url": place, "service": service, "sent": not error, "error": error})
        if not as_json:
            say(f"URL {place} ({service}): {f'not sent: {error}' if error else 'sent'}")
    ok = all(result["sent"] for result in results)
    if as_json:
        click.echo(json.dumps({"ok": ok, "alerts": results}, indent=2))
    return int(not ok)


@click.command()
@click.argument("version", type=int, required=False)
@o.common
def rollback(version: int | None, config: Path | None, workspace: Path | None, as_json: bool) -> None:
    """Make VERSION the champion, or else the champion before this one."""
    from ..store.journal import hold_workspace
    from ..store.models import roll_back

    place = find_workspace(config, workspace)
    with hold_workspace(place):
        number = roll_back(place, version).number
    text = (
        f"Version {number} is the champion, until training on other data or settings promotes a new one. "
        "The published forecast changes with the next `bikecast predict`."
    )
    click.echo(json.dumps({"champion": number}) if as_json else text)


@click.command()
@click.option("--keep-runs", type=int, metavar="N", help="How many runs to keep. [default: 30]")
@click.option("--keep-models", type=int, metavar="N", help="How many model versions to keep. [default: 8]")
@o.common
def prune(config: Path | None, as_json: bool, **options: Any) -> None:
    """Delete old runs, models and tables. The champion, its predecessor and the forecast archive stay."""
    from ..store import retention
    from ..store.formats import open_workspace
    from ..store.journal import hold_workspace

    settings = o.load(config, options)
    workspace = open_workspace(settings.workspace)
    with hold_workspace(workspace):
        pruned = retention.prune(workspace, settings.keep_runs, settings.keep_models)
    size = f"{pruned.bytes / 1e6:,.1f} MB"
    text = f"Deleted {pruned.runs} runs, {pruned.models} models and {pruned.files} cached files: {size}."
    click.echo(json.dumps(asdict(pruned)) if as_json else text)
