"""Alerts, sent once for each event and URL, and again only if sending failed."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import SecretStr

from ..schemas.errors import DamagedWorkspaceError, ServiceError
from ..schemas.records import Record
from ..store.files import digest_text, read_record, write_record
from ..store.workspace import Workspace
from .delivery import deliver

RETRY_SECONDS = 3 * 86_400  # An alert that could not be sent for so long is no news any more.


class Alert(Record):
    kind: str  # failed, crashed, refused, stale or live_error
    event: str  # What makes it this event and no other, such as a run's id.
    subject: str
    body: str

    def locate(self, workspace: Workspace) -> Path:
        return workspace.alerts / f"{self.kind}-{digest_text(self.event)}.json"


class Outgoing(Record):
    alert: Alert
    raised: float
    waiting: tuple[str, ...]  # A digest of each URL that has not had it yet.


def send_alerts(workspace: Workspace, alerts: Sequence[Alert], urls: Sequence[SecretStr]) -> Iterator[str]:
    """Send these alerts and any that are still waiting. Yields a line for the log on each attempt."""
    by_digest = {digest_text(url.get_secret_value()): url for url in urls}
    for alert in alerts if urls else ():
        if not (path := alert.locate(workspace)).exists():
            write_record(path, Outgoing(alert=alert, raised=time.time(), waiting=tuple(by_digest)))
    for path in workspace.alerts.glob("[!.]*.json") if urls else ():
        try:
            outgoing = time.time() - path.stat().st_mtime <= RETRY_SECONDS and read_record(path, Outgoing)
        except DamagedWorkspaceError as error:  # It must not hold up the other alerts.
            yield str(error)
            continue
        if not outgoing:
            continue
        for place, (digest, url) in enumerate(by_digest.items(), 1):
            if digest not in outgoing.waiting:
                continue
            try:
                deliver(url.get_secret_value(), outgoing.alert.kind, outgoing.alert.subject, outgoing.alert.body)
            except ServiceError as cause:
                yield f"alert “{outgoing.alert.subject}” did not reach URL {place} ({cause}); the next run tries again"
                continue
            outgoing = outgoing.model_copy(update={"waiting": tuple(set(outgoing.waiting) - {digest})})
            write_record(path, outgoing)
            yield f"alert “{outgoing.alert.subject}” sent to URL {place}"
