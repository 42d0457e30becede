from ..runtime.run import Run, current_run
from ..runtime.stage import stage
from ..store.exports import export_table
from ..store.files import Stored, digest_file, read_record
from ..store.forecasts import Latest, Published, is_superseded, locate_entry, read_latest


@stage("publish", cached=False)
def publish(entry: Published) -> None:
    """Archive the forecast with its weather, and put it at the stable paths unless a later one is there."""
    run = current_run()
    workspace, folder = run.workspace, locate_entry(run.workspace, entry.name)
    kept = read_record(folder / "forecast.json", Published)
    archived = kept is not None and all(map(workspace.is_intact, kept.tables.values()))
    if not (kept and archived):
        tables = {name: run.changes.copy(table, folder / f"{name}.parquet") for name, table in entry.tables.items()}
        kept = entry.model_copy(update={"tables": tables})
        run.changes.write(folder / "forecast.json", kept)
    run.record.outputs |= {name: table.path for name, table in kept.tables.items()}

    latest = read_latest(workspace)
    if latest and is_superseded(entry, latest.forecast):
        later = f"{latest.forecast.origin:%Y-%m-%d %H:%M}"
        run.warn(f"the forecast is archived, but the one from {later} starts later and stays the latest")
        return
    same = latest and latest.forecast.name == entry.name and all(map(workspace.is_intact, latest.files.values()))
    files = latest.files if latest and same else _write_latest(run, entry)
    run.changes.write(
        workspace.forecasts / "latest.json",
        Latest(forecast=entry.model_copy(update={"tables": kept.tables}), files=files),
    )
    run.record.outputs |= {name: file.path for name, file in files.items()}
    if same and archived:
        run.mark_unchanged(f"this forecast is already the latest, and archived as {entry.name}")
    else:
        run.log(f"the forecast is the latest, and archived as {entry.name}")


def _write_latest(run: Run, entry: Published) -> dict[str, Stored]:
    """One system is its own total, so that all the paths always hold the same forecast."""
    files = {}
    system = entry.tables.get("system", entry.tables["forecast"])
    for name, table in {
        "latest": entry.tables["forecast"],
        "latest_daily": entry.tables["daily"],
        "latest_system": system,
    }.items():
        path = run.workspace.forecasts / f"{name}.parquet"
        files[name] = Stored(run.changes.copy(table, path).path, table.digest)
        draft = run.changes.draft(path.with_suffix(".csv"))
        export_table(run.shelf.read(table), draft)
        files[f"{name}_csv"] = Stored(run.workspace.relate(path.with_suffix(".csv")), digest_file(draft))
    return files
