"""Errors that are shown to the user without a traceback."""

import shlex
from typing import Any

FLAGS = {"columns": "--column", "units": "--unit", "only": "--only"}


class InputError(Exception):
    """The input or the settings are at fault. The message says what, where, and how to mend it. Never retried."""


class UnclearInputError(InputError):
    """A file's meaning is not known. `settings` would have it read as `doubt` proposes, and so would `suggested`."""

    def __init__(self, doubt: str, settings: dict[str, Any]) -> None:
        super().__init__(doubt, settings)
        self.doubt, self.settings = doubt, settings
        self.suggested = [
            word for name, pairs in settings.items() for key in pairs for word in (FLAGS[name], f"{key}={pairs[key]}")
        ]

    def __str__(self) -> str:
        return f"{self.doubt}\nIf that is right, add: {shlex.join(self.suggested)}"


class DamagedWorkspaceError(RuntimeError):
    """Something that the workspace keeps cannot be read. The message names the file."""


class UnreachableError(ConnectionError):
    """A source or a destination is down. The message names it, without its secrets."""


class ServiceError(Exception):
    """An outside service did not answer, even after retries."""
