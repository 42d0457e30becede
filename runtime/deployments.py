"""The deployments of a `prefect.yaml`: putting them on a server, and starting and following their runs."""

import math
import re
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import UUID

import yaml
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas import filters
from prefect.client.schemas.actions import WorkPoolCreate, WorkPoolUpdate
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.sorting import DeploymentSort
from prefect.exceptions import ObjectAlreadyExists, ObjectNotFound, PrefectHTTPStatusError
from prefect.states import Scheduled

from ..schemas.config import holds_secret
from ..schemas.errors import InputError
from .project import DEPLOYMENTS_NAME
from .server import progress

ENTRYPOINT_START = "bikecast.flows"
TAG_START = "bikecast:"
FOLDER_STEP = "prefect.deployments.steps.set_working_directory"
POLL_SECONDS = 0.25
LOG_POLL_SECONDS = 1  # The whole log is read each time, since its lines may arrive out of order.
LAST_WORDS = "Finished in state"  # How Prefect's last line of a run or a task starts.
LAST_LOGS_SECONDS = 2.5  # Prefect sends logs in batches, two seconds apart.


@dataclass(frozen=True)
class Owner:
    """Whose deployments are meant. The user's server may also hold those of other folders."""

    folder: Path  # Where `prefect.yaml` is.
    label: str  # The workspace's.
    has_own_server: bool

    @property
    def tag(self) -> str:
        return f"{TAG_START}{self.label}"

    def owns(self, deployment: DeploymentResponse) -> bool:
        """`serve` tags what it deploys. What `prefect deploy` made is known by the folder in which it runs."""
        if not _runs_bikecast(deployment):
            return False
        tags = [tag for tag in deployment.tags if tag.startswith(TAG_START)]
        is_here = _find_folder(deployment) in (self.folder.resolve(), None)  # With none, it runs where its worker says.
        return self.has_own_server or (self.tag in tags if tags else is_here)


def deploy(owner: Owner, environment: Mapping[str, str]) -> str:
    """Deploy the folder's file as `prefect deploy --all` does, after creating its work pool. Gives that pool's name.

    Where the pool or a deployment's name is another's, all the names get the workspace's label.
    """
    file = owner.folder / DEPLOYMENTS_NAME
    try:
        plan = yaml.safe_load(file.read_bytes())
        entries = plan["deployments"]
        [pool] = {entry["work_pool"]["name"] for entry in entries}
        flows = {(re.split("[.:]", entry["entrypoint"])[-1], entry["name"]) for entry in entries}
    except (yaml.YAMLError, KeyError, TypeError, ValueError) as error:
        needs = "each with a name, an entrypoint and the same work pool"
        raise InputError(f"{file} must list `deployments`, {needs}: {error}") from None
    with get_client(sync_client=True) as client:
        suffix = ""
        if not (_are_names_free(client, owner, pool, flows) and _claim_pool(client, owner, pool)):
            suffix = f"-{owner.label}"
            _claim_pool(client, owner, f"{pool}{suffix}")
            progress.info(f"Another folder has had these names on the server, so this one's end in {suffix}")
        for entry in entries:
            entry["name"], entry["tags"] = f"{entry['name']}{suffix}", [*(entry.get("tags") or ()), owner.tag]
            entry["work_pool"] = entry["work_pool"] | {"name": f"{pool}{suffix}"}
        done = _run_prefect_deploy(plan, owner.folder, environment)
        deployed = [each for each in _read_all(client) if owner.owns(each)]
        names = {entry["name"] for entry in entries}
        if done.returncode or not names <= {each.name for each in deployed}:
            said = "\n".join((done.stdout + done.stderr).strip().splitlines()[-6:])
            raise InputError(f"Prefect could not deploy {file}:\n{said}")
        for each in deployed:
            if owner.has_own_server and each.name not in names:
                client.delete_deployment(each.id)
    return f"{pool}{suffix}"


def list_deployments(owner: Owner) -> dict[str, DeploymentResponse]:
    """The owner's, by their names in its file. Of two with one name, the one that was deployed last."""
    with get_client(sync_client=True) as client:
        own = sorted(filter(owner.owns, _read_all(client)), key=lambda each: str(each.updated))
    return {each.name.removesuffix(f"-{owner.label}"): each for each in own}


def find_deployment(owner: Owner, name: str) -> DeploymentResponse:
    """By its name in the file or on the server, with or without its flow's name and a slash in front."""
    deployments = list_deployments(owner) or _list_only_folders_deployments(owner)
    if deployment := deployments.get(name.rpartition("/")[2].removesuffix(f"-{owner.label}")):
        return deployment
    there = f"It has: {', '.join(sorted(deployments))}." if deployments else "`bikecast serve` deploys them."
    raise InputError(f"The server has no deployment `{name}` for {owner.folder}. {there}")


def start_run(owner: Owner, name: str, parameters: dict[str, Any], due: datetime | None = None) -> FlowRun:
    deployment = find_deployment(owner, name)
    known = (deployment.parameter_openapi_schema or {}).get("properties", {})
    given = [
        *parameters.items(),
        *(settings.items() if isinstance(settings := parameters.get("settings"), dict) else ()),
    ]
    if secret := [key for key, value in given if holds_secret(key, value)]:
        raise InputError(f"`{secret[0]}` may hold a secret, which Prefect would store. Set it in bikecast.toml.")
    if unknown := set(parameters) - set(known):
        raise InputError(f"`{name}` has no parameter `{min(unknown)}`. It has: {', '.join(known)}.")
    with get_client(sync_client=True) as client:
        try:
            state = Scheduled(scheduled_time=due)
            return client.create_flow_run_from_deployment(deployment.id, parameters=parameters, state=state)
        except PrefectHTTPStatusError as error:
            if error.response.is_client_error:
                raise InputError(f"Prefect refused the run: {error.response.json().get('detail')}") from None
            raise


def follow_run(run: FlowRun, say: Callable[[datetime, str, str], None]) -> FlowRun:
    """Pass on the time, task and text of each line that a task logs, until the run has ended."""
    of_run = filters.LogFilter(flow_run_id=filters.LogFilterFlowRunId(any_=[run.id]))
    seen: set[UUID] = set()
    names: dict[UUID, str] = {}
    deadline, logs_due = math.inf, 0.0
    with get_client(sync_client=True) as client:
        while time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
            run, logs = client.read_flow_run(run.id), []
            has_ended = run.state and run.state.is_final()
            if not has_ended and time.monotonic() < logs_due:
                continue
            logs_due = time.monotonic() + LOG_POLL_SECONDS
            while page := client.read_logs(of_run, offset=len(logs)):
                logs += page
            for log in logs:
                if log.id not in seen and log.task_run_id and not log.message.startswith(LAST_WORDS):
                    names[log.task_run_id] = names.get(log.task_run_id) or _name_task(client, log.task_run_id)
                    say(log.timestamp, names[log.task_run_id], log.message)
                seen.add(log.id)
            if has_ended:
                complete = any(log.message.startswith(LAST_WORDS) and not log.task_run_id for log in logs)
                deadline = 0 if complete else min(deadline, time.monotonic() + LAST_LOGS_SECONDS)
    return run


def _name_task(client: SyncPrefectClient, task_run_id: UUID) -> str:
    try:
        return client.read_task_run(task_run_id).name
    except ObjectNotFound:  # Task runs are recorded a moment after they start.
        return ""


def _read_all(client: SyncPrefectClient) -> list[DeploymentResponse]:
    """The server gives 200 at a time."""
    found: list[DeploymentResponse] = []
    while page := client.read_deployments(offset=len(found), sort=DeploymentSort.CREATED_DESC):
        found += page
    return found


def _runs_bikecast(deployment: DeploymentResponse) -> bool:
    return (deployment.entrypoint or "").startswith(ENTRYPOINT_START)


def _find_folder(deployment: DeploymentResponse) -> Path | None:
    folders = [step[FOLDER_STEP].get("directory") for step in deployment.pull_steps or () if FOLDER_STEP in step]
    return Path(folders[-1]) if folders and folders[-1] else None


def _list_only_folders_deployments(owner: Owner) -> dict[str, DeploymentResponse]:
    """For a caller with none, as on another machine. A folder that is set up must never start its neighbour's runs."""
    with get_client(sync_client=True) as client:
        found = list(filter(_runs_bikecast, _read_all(client)))
    folders = set(map(_find_folder, found))
    is_neighbour = (owner.folder / DEPLOYMENTS_NAME).exists() and any(folder and folder.exists() for folder in folders)
    return {} if len(folders) > 1 or is_neighbour else {each.name: each for each in found}


def _are_names_free(client: SyncPrefectClient, owner: Owner, pool: str, flows: set[tuple[str, str]]) -> bool:
    """`flows` has the flow and the name of each deployment. Names that got the label once keep it."""
    for each in _read_all(client):
        if each.work_pool_name == f"{pool}-{owner.label}":
            return False
        if owner.owns(each):
            continue
        if each.work_pool_name == pool and _runs_bikecast(each):
            return False
        named_alike = any(name == each.name for _, name in flows)
        if named_alike and (client.read_flow(each.flow_id).name, each.name) in flows:
            return False
    return True


def _claim_pool(client: SyncPrefectClient, owner: Owner, name: str) -> bool:
    """Whether the pool is the owner's now. Of two folders that start at once, only one can create it."""
    from prefect.workers.process import ProcessWorker  # `trigger` need not wait for this import.

    template = ProcessWorker.get_default_base_job_template()
    with suppress(ObjectAlreadyExists):
        new = WorkPoolCreate(name=name, type="process", description=owner.tag, base_job_template=template)
        client.create_work_pool(new)
    if not (claim := client.read_work_pool(name).description):
        client.update_work_pool(name, WorkPoolUpdate(description=(claim := owner.tag)))
    return owner.has_own_server or claim == owner.tag or not claim.startswith(TAG_START)


def _run_prefect_deploy(plan: object, folder: Path, environment: Mapping[str, str]) -> subprocess.CompletedProcess[str]:
    with TemporaryDirectory() as scratch:
        (file := Path(scratch, DEPLOYMENTS_NAME)).write_text(yaml.safe_dump(plan, sort_keys=False))
        command = [sys.executable, "-m", "prefect", "--no-prompt", "deploy", "--all", "--prefect-file", str(file)]
        return subprocess.run(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
