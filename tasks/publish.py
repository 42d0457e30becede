from ..reporting.pages import stamp_planner
from ..runtime.run import Run, current_run
from ..runtime.stage import current_task, stage
from ..schemas.findings import Finding
from ..store.exports import add_own_totals, export_forecast, label_forecast
from ..store.files import Stored, Table, digest_file, digest_text, read_record
from ..store.forecasts import LatestRecord, Published, is_superseded, locate_entry, read_latest
from ..store.models import Version
from ..store.outbox import add_to_outbox
from ..store.results import Ingested, Predicted, Requested, Scored
from ..store.scoring import keep_live_scores


@stage("publish", cached=False)
def publish(
    predicted: Predicted,
    champion: Version,
    history: Ingested,
    requested: Requested,
    scored: Scored,
    findings: tuple[Finding, ...],
    page: Stored | None = None,
) -> None:
    """Archive the forecast and the scores of earlier ones, and make it the latest."""
    run = current_run()
    tables = {
        name: table for name, table in vars(predicted).items() if isinstance(table, Table) and name != "submission"
    }
    tables |= {"stations": history.stations} if predicted.system else {}
    content = digest_text(f"{champion.lineage} {[table.digest for table in tables.values()]}")
    entry = Published(
        name=f"{requested.origin:%Y%m%dT%H%M}-{content[:8]}",
        run_id=run.record.run_id,
        created=run.record.started,
        version=champion.number,
        lineage=champion.lineage,
        as_of=run.record.as_of,
        origin=requested.origin,
        end=requested.end,
        counts_end=history.end,
        interval_scale=scored.health.interval_scale,
        attention=tuple(finding.text for finding in findings),
        tables=tables,
    )
    keep_live_scores(run.workspace, run.changes, entry, history, scored)
    _archive(run, entry, page, history.zone)


def _archive(run: Run, entry: Published, page: Stored | None, zone: str | None) -> None:
    """Keep the forecast with its weather, and put it at the stable paths unless a later one is there."""
    task = current_task()
    workspace, folder = run.workspace, locate_entry(run.workspace, entry.name)
    kept = read_record(folder / "forecast.json", Published)
    archived = kept is not None and all(map(workspace.is_intact, kept.tables.values()))
    if not (kept and archived):
        tables = {name: run.changes.copy(table, folder / f"{name}.parquet") for name, table in entry.tables.items()}
        kept = (kept or entry).model_copy(update={"tables": tables})
        run.changes.write(folder / "forecast.json", kept)
    run.record.outputs |= {name: table.path for name, table in kept.tables.items() if name != "stations"}

    latest = read_latest(workspace)
    if latest and is_superseded(entry, latest.forecast):
        later = f"{latest.forecast.origin:%Y-%m-%d %H:%M}"
        task.warn(f"this forecast is only archived: the one from {later} starts later, and stays in the `latest` files")
        return
    before = latest.files if latest else {}
    files = {name: file for name, file in before.items() if name != "page"}
    same = latest and latest.forecast.name == entry.name and all(map(workspace.is_intact, files.values()))
    files = files if same else _write_latest(run, entry, kept)
    if not same:
        add_to_outbox(workspace, run.changes, run.settings.destinations, entry.name)
    if page:
        html = stamp_planner(workspace.locate(page).read_text("utf-8"), kept.created, kept.version, zone)
        files["page"] = _write_page(run, html.encode())
    for name in before.keys() - files.keys():  # An older forecast's plan or page must not pass for this one's.
        run.changes.remove(before[name])
    record = LatestRecord(forecast=entry.model_copy(update={"tables": kept.tables}), files=files)
    run.changes.write(workspace.forecasts / "latest.json", record)
    run.record.outputs |= {name: file.path for name, file in files.items()}
    if same and archived:
        task.log(f"this forecast is already the latest, and archived as {entry.name}")
        task.unchanged = True
    else:
        task.log(f"the forecast is the latest, and archived as {entry.name}")


def _write_page(run: Run, html: bytes) -> Stored:
    path = run.workspace.forecasts / "latest.html"
    placed = Stored(run.workspace.relate(path), digest_text(html))
    if not run.workspace.is_intact(placed):
        run.changes.draft(path).write_bytes(html)
    return placed


def _write_latest(run: Run, entry: Published, kept: Published) -> dict[str, Stored]:
    """A forecast that comes again keeps the time and the model of its first issue."""
    files = {}
    for table, frame in add_own_totals(label_forecast(run.tables, entry.tables, kept.created, kept.version)).items():
        name = "latest" if table == "forecast" else f"latest_{table}"
        for output, suffix in ((name, "parquet"), (f"{name}_csv", "csv")):
            draft = run.changes.draft(path := run.workspace.forecasts / f"{name}.{suffix}")
            export_forecast({table: frame}, draft)
            files[output] = Stored(run.workspace.relate(path), digest_file(draft))
    return files
