"""Cache keys for the stages that read the user's files."""

from ...runtime.run import current_run
from .inputs import describe_files


def by_content(argument: object) -> object:
    return describe_files(current_run().workspace, argument)
