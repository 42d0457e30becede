"""A run's log: every line goes to Prefect and to a file in the workspace, with secrets taken out."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from prefect.logging import get_run_logger

from ..store.runs import LogLine, append_line


class Logbook(logging.Handler):
    def __init__(self, folder: Path, secrets: Sequence[str]) -> None:
        super().__init__(logging.INFO)
        self._folder, self._secrets = folder, [secret for secret in secrets if secret]

    def redact(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return text

    def write(self, task: str | None, level: str, message: str) -> None:
        message = self.redact(message)
        self._append(LogLine(time=datetime.now(UTC), level=level, task=task, message=message))
        get_run_logger().log(logging.getLevelNamesMapping()[level], message, extra={"written": True})

    def emit(self, record: logging.LogRecord) -> None:
        """Keep what Prefect and other libraries say."""
        if not getattr(record, "written", False):
            task, message = getattr(record, "task_name", None), self.redact(self.format(record))
            time = datetime.fromtimestamp(record.created, UTC)
            self._append(LogLine(time=time, level=record.levelname, task=task, message=message, chatter=True))

    @contextmanager
    def listening(self) -> Iterator[None]:
        loggers = [logging.getLogger(name) for name in ("prefect", "py.warnings")]
        for logger in loggers:
            logger.addHandler(self)
        try:
            yield
        finally:
            for logger in loggers:
                logger.removeHandler(self)

    def _append(self, line: LogLine) -> None:
        with suppress(OSError):  # On a full disk the run must still be able to say that it failed.
            append_line(self._folder, line)
