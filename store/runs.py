"""The record and the log of each run. Neither needs pandas, Prefect or a server to read."""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ..schemas.columns import ForecastFlag
from ..schemas.errors import InputError
from ..schemas.findings import Finding
from ..schemas.records import Metrics, Record
from ..schemas.settings import Params
from .files import read_record
from .workspace import Workspace

State = Literal["Running", "Completed", "Cached", "Failed", "Crashed", "Cancelled"]
CANCELLED = "The run was cancelled in Prefect, and changed nothing."


class TaskRecord(Record):
    name: str
    state: State
    seconds: float


class RunRecord(BaseModel, extra="forbid"):
    """What a flow returns, and what `--json` prints."""

    run_id: str
    flow: str
    state: State = "Running"
    started: datetime
    seconds: float | None = None
    trial: bool = False  # Whether it ran with `--no-publish`.
    as_of: str | None = None
    tasks: list[TaskRecord] = []
    outputs: dict[str, str] = {}  # Relative to the workspace on disk, absolute when handed to the user.
    metrics: Metrics | None = None
    baseline: Metrics | None = None  # Of "same hour last week", on the same rows.
    params: Params | None = None
    promoted: bool | None = None
    verdict: str | None = None
    version: int | None = None  # The model that was trained, or else the one that forecast.
    accuracy: float | None = None
    cv_accuracy: float | None = None
    reasons: list[str] = []  # Why some days of the forecast are unusual.
    findings: list[Finding] = []
    attention: list[str] = []  # Their sentences.
    error: str | None = None
    bad_input: bool = False
    suggested: list[str] | None = None  # Arguments that would settle the doubt which `error` describes.

    @property
    def short_id(self) -> str:
        return shorten_id(self.run_id)

    def list_findings(self, findings: list[Finding]) -> None:
        self.findings, self.attention = findings, [finding.text for finding in findings]

    def name_outcome(self) -> tuple[str, str]:
        """What a completed run amounts to: a word for its state in Prefect, and a sentence."""
        if self.trial and self.flow in ("train", "predict", "run"):
            return "Trial", "A trial: the champion and the published forecast stay as they were."
        if self.promoted is False:
            return "Refused", f"The new model was refused, and the champion stays: {self.verdict}."
        if any(finding.flag == ForecastFlag.SUSPECT_DATA for finding in self.findings):
            return "Held", "Some counts are held back, and the run went on with the rest."
        ends = [task.state for task in self.tasks if task.name in ("gate", "publish")]
        if ends and set(ends) == {"Cached"}:
            return "Unchanged", f"Nothing has changed since the last run: version {self.version} stays the champion."
        said = [f"Version {self.version} is the new champion."] * bool(self.promoted and ends[0] != "Cached")
        said += ["The forecast is published."] * ("latest" in self.outputs)
        return "Completed", " ".join(said) or "Done."

    def with_absolute_paths(self, workspace: Workspace) -> RunRecord:
        outputs = {name: str(workspace.root / path) for name, path in self.outputs.items()}
        return self.model_copy(update={"outputs": outputs})


class LogLine(Record):
    time: datetime
    level: str
    task: str | None
    message: str
    chatter: bool = False  # Whether Prefect or a library wrote it.


def shorten_id(run_id: str) -> str:
    """Eight characters that tell runs apart. A scheduled run has a UUID of version 7, which starts with its time."""
    return run_id[-8:] if run_id[14:15] == "7" else run_id[:8]


def locate_run(workspace: Workspace, run: RunRecord) -> Path:
    return workspace.runs / f"{run.started.astimezone(UTC):%Y%m%dT%H%M%S.%f}-{run.run_id}"


def list_run_folders(workspace: Workspace) -> list[Path]:
    """Newest first."""
    return sorted(workspace.runs.glob("2*"), key=lambda path: path.name, reverse=True)


def list_runs(workspace: Workspace) -> Iterator[RunRecord]:
    """Newest first, and read as they are asked for."""
    for folder in list_run_folders(workspace):
        if run := read_record(folder / "run.json", RunRecord):
            yield run


def list_runs_unlocked(workspace: Workspace) -> Iterator[RunRecord]:
    """The runs, for one who does not hold the lock: a run that says Running while nobody holds it has crashed."""
    for place, run in enumerate(list_runs(workspace)):
        if run.state == "Running" and (place or not workspace.is_locked()):
            run = read_record(locate_run(workspace, run) / "run.json", RunRecord) or run  # It may just have ended.
            yield mark_crashed(run) if run.state == "Running" else run
        else:
            yield run


def mark_crashed(run: RunRecord) -> RunRecord:
    tasks = [task.model_copy(update={"state": "Crashed"}) if task.state == "Running" else task for task in run.tasks]
    error = "The process was killed, or the machine went down."
    return run.model_copy(update={"state": "Crashed", "tasks": tasks, "error": error})


def mark_cancelled(run: RunRecord) -> RunRecord:
    stopped = ("Running", "Crashed")
    tasks = [task.model_copy(update={"state": "Cancelled"}) if task.state in stopped else task for task in run.tasks]
    return run.model_copy(update={"state": "Cancelled", "tasks": tasks, "error": CANCELLED})


def find_run(workspace: Workspace, start_of_id: str | None) -> RunRecord:
    """The newest run, or the newest whose id starts so."""
    for folder in list_run_folders(workspace):
        run_id = folder.name.partition("-")[2]
        wanted = any(form.startswith(start_of_id or "") for form in (run_id, shorten_id(run_id)))
        if wanted and (run := read_record(folder / "run.json", RunRecord)):
            return run
    if start_of_id:
        raise InputError(f"No run in {workspace.root} has an id that starts with {start_of_id}. See `bikecast runs`.")
    raise InputError(f"There is no run in {workspace.root} yet. Start with `bikecast run`, or name a --workspace.")


def append_line(folder: Path, line: LogLine) -> None:
    with (folder / "log.jsonl").open("a", encoding="utf-8") as file:
        file.write(line.model_dump_json() + "\n")


def read_lines(workspace: Workspace, run: RunRecord) -> Iterator[LogLine]:
    path = locate_run(workspace, run) / "log.jsonl"
    for text in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(ValueError):  # The last line of a run that was killed.
            yield LogLine(**json.loads(text))
