"""Collect the feed's status beside `serve`: in a thread, with no Prefect run, and without the workspace's lock."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..schemas.errors import ServiceError
from ..sources.status.feed import FeedAnswer, fetch_feed
from ..store.status import keep_snapshot
from ..store.workspace import Workspace

DESCRIPTION_SECONDS = 3600  # Stations seldom change, and their list is larger than their status.
LONGEST_TTL_SECONDS = 3600  # Whatever the feed says, a status must stay recent.
STOP_SECONDS = 5


def collect(workspace: Workspace, address: str, with_descriptions: bool = True) -> FeedAnswer:
    answer = fetch_feed(address, with_descriptions)
    keep_snapshot(workspace, answer.snapshot, answer.descriptions)
    return answer


@contextmanager
def collecting(workspace: Workspace, address: str, minutes: float, tell: Callable[[str], object]) -> Iterator[None]:
    stop = threading.Event()
    thread = threading.Thread(target=_collect_until, args=(stop, workspace, address, 60 * minutes, tell), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(STOP_SECONDS)


def _collect_until(
    stop: threading.Event, workspace: Workspace, address: str, seconds: float, tell: Callable[[str], object]
) -> None:
    """It tells only when collecting starts, fails or recovers. The finding comes from the next forecast."""
    described, state, pause = -math.inf, None, 0.0
    while not stop.wait(min(pause, threading.TIMEOUT_MAX)):
        started, pause, fault = time.monotonic(), seconds, ""
        try:
            answer = collect(workspace, address, with_descriptions=started > described + DESCRIPTION_SECONDS)
            described = started if "station_information" in answer.descriptions else described
            pause = max(seconds, min(answer.ttl, LONGEST_TTL_SECONDS)) if answer.ttl > 0 else seconds
        except Exception as error:  # Whatever it is, such as a full disk, the next round may do better.
            fault = str(error) if isinstance(error, ServiceError | OSError) else type(error).__name__
        if fault != state:
            tell(
                f"The status was not collected. {fault}" if fault else f"Collecting the status in {workspace.collected}"
            )
        state, pause = fault, pause - (time.monotonic() - started)
