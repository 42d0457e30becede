"""Errors that are shown to the user without a traceback."""


class InputError(Exception):
    """The input or the settings are at fault. The message says what, where, and how to mend it. Never retried."""


class DamagedWorkspaceError(RuntimeError):
    """Something that the workspace keeps cannot be read. The message names the file."""


class ServiceError(Exception):
    """An outside service did not answer, even after retries."""
