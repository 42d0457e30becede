"""Prefect's settings as bikecast needs them. This module imports no Prefect: some must be set before that import."""

import os

from ..store.workspace import Workspace

PRIVATE = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}


def keep_private() -> None:
    """Turn Prefect's telemetry off, unless the user's environment turns it on."""
    for name, value in PRIVATE.items():
        os.environ.setdefault(name, value)


def bypass_proxy() -> None:
    """A company's proxy can neither reach the workspace's server nor be trusted with its password."""
    hosts = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
    if hosts != "*" and "127.0.0.1" not in hosts.split(","):
        os.environ["no_proxy"] = os.environ["NO_PROXY"] = f"{hosts},127.0.0.1".lstrip(",")


def list_server_variables(workspace: Workspace, password: str) -> dict[str, str]:
    home = workspace.prefect
    return PRIVATE | {
        "PREFECT_HOME": str(home),
        "PREFECT_PROFILES_PATH": str(home / "profiles.toml"),
        # Relative to `home`, where the server runs. In a URL, a folder's `%` or `?` would name another place.
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": "sqlite+aiosqlite:///prefect.db",
        "PREFECT_SERVER_LOG_RETRYABLE_ERRORS": "true",  # Else a 503 leaves no trace.
        "PREFECT_SERVER_DATABASE_TIMEOUT": "60",
        "PREFECT_SERVER_DATABASE_CONNECTION_TIMEOUT": "60",
        "PREFECT_SERVER_API_AUTH_STRING": password,
        "PREFECT_API_AUTH_STRING": password,
        "PREFECT_API_BLOCKS_REGISTER_ON_START": "false",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs",
        # Task runs reach the database through a queue, which by default is drained too slowly for a short-lived server.
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "1000",
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",  # Less is rounded to 0, which spins.
        "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_FLUSH_INTERVAL": "0.5",
    }


def list_client_variables(workspace: Workspace, api_url: str, password: str) -> dict[str, str]:
    return PRIVATE | {
        "PREFECT_API_URL": api_url,
        "PREFECT_API_AUTH_STRING": password,
        "PREFECT_RESULTS_LOCAL_STORAGE_PATH": str(workspace.prefect / "results"),
    }
