"""The decorator that makes a function a stage: a Prefect task with a cache, retries, a time-out and a record."""

import errno
import time
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast, get_type_hints

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.exceptions import TerminationSignal
from prefect.states import Completed

from ..store.files import Stored
from ..store.memos import fingerprint, list_files, recall, remember
from ..store.runs import TaskRecord
from .api import TASKS_STARTED
from .run import Run, Step, current_run
from .server import progress

P = ParamSpec("P")
R = TypeVar("R")

RETRY_DELAYS_SECONDS = [2.0, 10.0, 30.0]
# What a network drive or a busy machine reports for a moment. A full disk or a missing file does not pass.
PASSING_ERRORS = {errno.EAGAIN, errno.EBUSY, errno.EINTR, errno.EIO, errno.ESTALE, errno.ETIMEDOUT}


def stage(
    name: str, cached: bool = True, describe: Callable[[Any], object] = lambda argument: argument
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """A cached stage must take all that its result depends on as arguments, and change nothing but the shelf.

    `describe` gives what stands for an argument in the cache's key, such as the content of the files that it names.
    """

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @wraps(function)
        def call(*args: P.args, **kwargs: P.kwargs) -> R:
            run = current_run()
            call_key = fingerprint(name, args, kwargs)
            if call_key in run.results:
                return run.results[call_key]
            attempt = _with_cache(function, describe if cached else None)
            result = run.results[call_key] = _run_task(run, name, attempt, args, kwargs)
            for field, value in getattr(result, "__dict__", {}).items():
                if isinstance(value, Stored):
                    run.note_output(field, value)
            return result

        return call

    return decorate


def is_passing(error: object) -> bool:
    return isinstance(error, ConnectionError) or (isinstance(error, OSError) and error.errno in PASSING_ERRORS)


def _with_cache(function: Callable[..., Any], describe: Callable[[Any], object] | None) -> Callable[..., Any]:
    @wraps(function)
    def attempt(*args: Any, **kwargs: Any) -> Any:
        run = current_run()  # Not from the closure: Prefect pickles a task to send its context to Dask.
        step = cast(Step, run.step)
        step.lines.clear()
        key = describe and fingerprint(step.name, [describe(argument) for argument in (*args, *kwargs.values())])
        if key and (known := recall(run.workspace, key, get_type_hints(function)["return"])):
            result, lines = known
            for level, message in lines:
                run.log(message, level=level)
            step.unchanged = True
        else:
            result = function(*args, **kwargs)
            if key:
                remember(run.workspace, key, result, tuple(step.lines))
        return Completed(name="Cached", data=result) if step.unchanged else result

    return attempt


def _run_task(run: Run, name: str, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    task = Task(
        function,
        name=name,
        task_run_name=name,
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=len(RETRY_DELAYS_SECONDS),
        retry_delay_seconds=RETRY_DELAYS_SECONDS,
        retry_condition_fn=_should_retry,
        timeout_seconds=60 * run.settings.timeout_minutes,
    )
    # Prefect links tasks by the identity of their results, and misses a table that travels inside another value.
    upstream = [
        *{id(made): made for file in list_files((args, kwargs)) if (made := run.makers.get(file.digest))}.values()
    ]
    run.step = step = Step(name)
    run.record.tasks.append(TaskRecord(name=name, state="Running", seconds=0))
    run.save()
    TASKS_STARTED[run.record.run_id] += 1
    progress.debug(name)
    started, state = time.perf_counter(), "Crashed"
    try:
        ended = cast(State, task(*args, **kwargs, return_state=True, wait_for=upstream))
        state = "Failed" if not ended.is_completed() else "Cached" if step.unchanged else "Completed"
        result = ended.result()
        run.makers = {file.digest: ended for file in list_files(result)} | run.makers
        return result
    except ValueError as error:
        # A signal that comes while Prefect sets the task up is masked by its "Task run is not set".
        if isinstance(error.__context__, TerminationSignal):
            raise error.__context__ from None
        raise
    finally:
        run.step = None
        run.record.tasks[-1] = TaskRecord(name=name, state=state, seconds=round(time.perf_counter() - started, 3))
        progress.info(f"{name:<16}{state:<11}{run.record.tasks[-1].seconds:5.1f} s")


def _should_retry(task: object, task_run: object, state: State) -> bool:
    return is_passing(state.data)
