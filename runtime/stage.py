"""The decorator that makes a function a stage of the DAG, with a cache. A runner executes it: a flow's `Run` does so
as a Prefect task, and the `check` command directly. This module imports no Prefect."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import wraps
from pathlib import Path
from typing import Any, Protocol, get_args, get_type_hints

from ..forecasting.parallel import Mapper
from ..schemas.settings import SettingsGroup
from ..store.cache import PACKAGE, fingerprint, fingerprint_code, write_cached
from ..store.files import Stored
from ..store.tables import TableStore
from .inputs import digest_files


@dataclass
class TaskContext:
    """What a stage may use while it runs: the tables, the log, and the cores or the cluster."""

    name: str
    tables: TableStore
    map: Mapper
    write_line: Callable[[str, str], None]  # Takes the level and the message.
    lines: list[tuple[str, str]] = field(default_factory=list)
    unchanged: bool = False  # Set by a task that finds its work done, so that it shows as Cached.

    def log(self, *messages: str, level: str = "INFO") -> None:
        """Write lines for the operator. A cached stage writes them again."""
        for message in messages:
            self.write_line(level, message)
            self.lines.append((level, message))

    def warn(self, *messages: str) -> None:
        self.log(*messages, level="WARNING")


class Runner(Protocol):
    def execute(self, name: str, function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
        """Call the function in a TaskContext."""

    def add_outputs(self, name: str, outputs: Mapping[str, Stored]) -> None: ...


RUNNER: ContextVar[Runner] = ContextVar("runner")
TASK: ContextVar[TaskContext] = ContextVar("task")


def current_task() -> TaskContext:
    return TASK.get()


def stage[**P, R](
    name: str,
    outputs: Sequence[str] = (),
    cached: bool | Callable[..., bool] = True,
    only_if: Callable[..., object] | None = None,
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """A cached stage takes all that its result depends on as arguments, and changes nothing but the table store.

    Settings are narrowed to the group that the parameter's annotation names, so that no other setting is in the key.
    `outputs` names the fields of the result that the run's record lists, or the result itself if that is one file.
    `only_if` and a function for `cached` get the stage's arguments. A skipped stage returns its first argument.
    """

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @wraps(function)
        def call(*args: P.args, **kwargs: P.kwargs) -> R:
            bound, hints = inspect.signature(function).bind(*args, **kwargs), get_type_hints(function)
            bound.apply_defaults()
            arguments = [_narrow(value, hints[parameter]) for parameter, value in bound.arguments.items()]
            if only_if and not only_if(*arguments):
                return arguments[0]
            use_cache = cached(*arguments) if callable(cached) else cached
            result: Any = RUNNER.get().execute(name, _with_cache(function) if use_cache else function, arguments)
            files = {output: getattr(result, output, result) for output in outputs}
            RUNNER.get().add_outputs(name, {output: file for output, file in files.items() if file})
            return result

        return call

    return decorate


def list_stage_code(function: Callable[..., Any]) -> list[str]:
    """A stage's own file, and the folders that it imports. Plain code imports no other folder but `schemas`."""
    path = Path(inspect.getfile(inspect.unwrap(function)))
    own = path.relative_to(PACKAGE)
    return [own.as_posix(), *re.findall(rf"from \.{{{len(own.parts)}}}(\w+)", path.read_text("utf-8"))]


def _narrow(value: Any, hint: Any) -> Any:
    return value.narrow((*get_args(hint), hint)[0]) if isinstance(value, SettingsGroup) else value


def _with_cache(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def look_up_or_call(*arguments: Any) -> Any:
        task = current_task()
        workspace, code = task.tables.workspace, fingerprint_code(*list_stage_code(function))
        key = fingerprint(code, function.__name__, [_describe_argument(argument) for argument in arguments])
        if not (entry := task.tables.read_cached(key, get_type_hints(function)["return"])):
            result = function(*arguments)
            write_cached(workspace, key, result, tuple(task.lines))
            return result
        result, lines = entry
        for level, message in lines:
            task.log(message, level=level)
        task.unchanged = True
        return result

    return look_up_or_call


def _describe_argument(argument: object) -> object:
    """In a cache key, paths stand for the names and the content of the files that they match."""
    paths: Any = argument if isinstance(argument, tuple) else (argument,)
    if paths and all(isinstance(path, Path) for path in paths):
        return [(path.name, digest) for path, digest in digest_files(current_task().tables.workspace, paths).items()]
    return argument
