"""Loading the libraries, which takes most of a short run."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.abc import MetaPathFinder

YOUNG_OBJECTS = 100_000  # Between collections. Python's 700 makes the tasks' own imports slow.
# Where these are installed, pandera and skops load them just in case, which takes over a second.
NEVER_USED = {"dask.array", "dask.dataframe", "pytest"}


class _Absent(MetaPathFinder):
    def find_spec(self, fullname: str, path: object, target: object = None) -> None:
        if fullname in NEVER_USED:
            raise ModuleNotFoundError(f"No module named {fullname!r}", name=fullname)


@contextmanager
def importing() -> Iterator[None]:
    """Imports make a million objects and no garbage, and searching them for it takes a third of their time."""
    sys.meta_path.insert(0, _Absent())
    gc.disable()
    yield
    gc.freeze()
    gc.set_threshold(YOUNG_OBJECTS)
    gc.enable()
