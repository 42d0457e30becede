"""Choose the level's constants on seven cities, and score the choice on the eighth, for each city in turn.

PUBLIC_DATA_DIR=... python benchmarks/constants.py

Each value is tried with the other constants as they are shipped. Nothing is tuned, and the weather is the observed one.
"""

import os
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from accuracy import TABLES, Trial
from bikecast.forecasting.evaluation.replay import replay
from bikecast.forecasting.models.auto import AutoModel, level_filter, priors
from threadpoolctl import threadpool_limits

# For each constant: the mapping that holds it, and the values to try beside the shipped one.
CANDIDATES = {
    "level": (priors.LEVEL_SDS, [0.1, 0.4]),
    "drift": (priors.LEVEL_SDS, [0.09, 0.18]),
    "annual_hours": (priors.CALENDAR_SDS, [0.001, 0.07]),
    "LAST_YEAR_SHARES": (vars(level_filter), [(0.0,)]),
    "MAX_SURPRISES": (vars(level_filter), [(4.0,)]),
    "SCORED_LEADS": (vars(level_filter), [(1, 2)]),
    "SHARPNESS": (vars(level_filter), [0.0, 1.5]),
}
Changes = tuple[tuple[str, object], ...]


@cache
def prepare(city: str) -> Trial:
    return Trial.prepare(pd.read_parquet(Path(os.environ["PUBLIC_DATA_DIR"]) / f"bench/{city}.parquet"))


@cache
def measure_error(city: str, changes: Changes = ()) -> float:
    trial = prepare(city)
    with ExitStack() as stack:
        for name, value in changes:
            stack.enter_context(mock.patch.dict(CANDIDATES[name][0], {name: value}))
        return trial.score(replay(AutoModel(), trial.features, trial.target, trial.splits))["mae"]


def compare(cities: list[str], changes: Changes) -> float:
    """The mean ratio of the MAE with these changes to that without."""
    return float(np.mean([measure_error(city, changes) / measure_error(city) for city in cities]))


def choose(cities: list[str]) -> Changes:
    """For each constant, the value that is best on these cities, where that is not the shipped one."""
    chosen: Changes = ()
    for name, (_, values) in CANDIDATES.items():
        options: list[Changes] = [(), *(((name, value),) for value in values)]
        chosen += min(options, key=lambda changes: compare(cities, changes))
    return chosen


def main() -> None:
    for name, (_, values) in CANDIDATES.items():
        for value in values:
            ratios = " ".join(f"{compare([city], ((name, value),)):.3f}" for city in TABLES)
            print(f"{name} = {value}: {ratios}; mean {compare(list(TABLES), ((name, value),)):.4f}", flush=True)
    for city in TABLES:
        changes = choose([other for other in TABLES if other != city])
        print(f"{city}: shipped {measure_error(city):.4g}, left out {measure_error(city, changes):.4g}", dict(changes))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
