"""What each of bikecast's own processes sets before it imports a library."""

import gc
import os

GC_THRESHOLD = 100_000  # New objects between collections. Imports make a million, and Python's default is 700.


def set_up_process() -> None:
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):  # Jobs are spread over the cores, each on one thread.
        os.environ.setdefault(name, "1")
    gc.set_threshold(GC_THRESHOLD)
