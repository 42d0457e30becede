"""The deployments of a `prefect.yaml`: putting them on a server, and starting and following their runs."""

import math
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any
from uuid import UUID

import yaml
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas import filters
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.responses import DeploymentResponse
from prefect.exceptions import ObjectAlreadyExists, ObjectNotFound, PrefectHTTPStatusError
from prefect.workers.process import ProcessWorker

from ..schemas.errors import InputError

ENTRYPOINT_START = "bikecast.flows"
POLL_SECONDS = 0.5
LAST_WORDS = "Finished in state"  # How Prefect's last line of a run or a task starts.
LAST_LOGS_SECONDS = 2.5  # Prefect sends logs in batches, two seconds apart.


def deploy(file: Path, environment: Mapping[str, str], remove_others: bool) -> str:
    """Deploy the file as `prefect deploy --all` does, after creating its work pool. Gives that pool's name."""
    try:
        entries = yaml.safe_load(file.read_bytes())["deployments"]
        names, [pool] = {entry["name"] for entry in entries}, {entry["work_pool"]["name"] for entry in entries}
    except (yaml.YAMLError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{file} must list `deployments`, each with a name and the same work pool: {error}") from None
    with get_client(sync_client=True) as client:
        template = ProcessWorker.get_default_base_job_template()
        with suppress(ObjectAlreadyExists):
            client.create_work_pool(WorkPoolCreate(name=pool, type="process", base_job_template=template))
        command = [sys.executable, "-m", "prefect", "--no-prompt", "deploy", "--all", "--prefect-file", str(file)]
        done = subprocess.run(
            command, cwd=file.parent, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        deployed = list_deployments()
        if done.returncode or not names <= set(deployed):
            said = "\n".join((done.stdout + done.stderr).strip().splitlines()[-6:])
            raise InputError(f"Prefect could not deploy {file}:\n{said}")
        for name in set(deployed) - names if remove_others else ():
            client.delete_deployment(deployed[name].id)
    return pool


def list_deployments() -> dict[str, DeploymentResponse]:
    with get_client(sync_client=True) as client:
        found = client.read_deployments()
    return {each.name: each for each in found if (each.entrypoint or "").startswith(ENTRYPOINT_START)}


def start_run(name: str, parameters: dict[str, Any]) -> FlowRun:
    deployments = list_deployments()
    if not (deployment := deployments.get(name.rpartition("/")[2])):
        raise InputError(f"There is no deployment `{name}`. The server has: {', '.join(deployments) or 'none'}.")
    known = (deployment.parameter_openapi_schema or {}).get("properties", {})
    if unknown := set(parameters) - set(known):
        raise InputError(f"`{name}` has no parameter `{min(unknown)}`. It has: {', '.join(known)}.")
    with get_client(sync_client=True) as client:
        try:
            return client.create_flow_run_from_deployment(deployment.id, parameters=parameters)
        except PrefectHTTPStatusError as error:
            if error.response.is_client_error:
                raise InputError(f"Prefect refused the run: {error.response.json().get('detail')}") from None
            raise


def follow_run(run: FlowRun, say: Callable[[datetime, str, str], None]) -> FlowRun:
    """Pass on the time, task and text of each line that a task logs, until the run has ended."""
    of_run = filters.LogFilter(flow_run_id=filters.LogFilterFlowRunId(any_=[run.id]))
    seen: set[UUID] = set()
    deadline = math.inf
    with get_client(sync_client=True) as client:
        while time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
            run, logs = client.read_flow_run(run.id), []
            while page := client.read_logs(of_run, offset=len(logs)):
                logs += page
            for log in logs:
                if log.id not in seen and log.task_run_id and not log.message.startswith(LAST_WORDS):
                    say(log.timestamp, _name_task(client, log.task_run_id), log.message)
                seen.add(log.id)
            if run.state and run.state.is_final():
                complete = any(log.message.startswith(LAST_WORDS) and not log.task_run_id for log in logs)
                deadline = 0 if complete else min(deadline, time.monotonic() + LAST_LOGS_SECONDS)
    return run


def _name_task(client: SyncPrefectClient, task_run_id: UUID) -> str:
    try:
        return client.read_task_run(task_run_id).name
    except ObjectNotFound:  # Task runs are recorded a moment after they start.
        return ""
