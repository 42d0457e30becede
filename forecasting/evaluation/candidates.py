"""Hyperparameter candidates: validate those that the user gives, and generate others from a search space."""

import json
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, get_type_hints

import numpy as np
from pydantic import TypeAdapter, ValidationError
from sklearn.base import BaseEstimator

from ...schemas.errors import InputError
from ...schemas.settings import Params

# The values that a grid tries for each setting. A random search draws numbers from anywhere between their extremes.
Space = Mapping[str, Sequence[Any]]

LOG_SCALE_RATIO = 10  # A range of floats that spans this factor or more is sampled log-uniformly.
DIGITS = 3  # Significant digits of a drawn float, so that it can be copied into the settings.
DRAWS_EACH = 20  # Draws per candidate wanted. A small or narrowed space gives repeats, and may hold too few.


def configure[Model: BaseEstimator](kind: type[Model], params: Params, space: Space) -> Model:
    """An estimator with the user's params, checked against the annotations of its constructor."""
    annotations = get_type_hints(kind.__init__, include_extras=True)
    known = kind().get_params()
    checked = {}
    for name, value in params.items():
        if name not in known:
            raise InputError(f"params: this recipe has no setting `{name}`. It has {', '.join(known)}.")
        try:
            checked[name] = TypeAdapter(annotations[name]).validate_python(value, strict=True)
        except ValidationError as error:
            raise InputError(f"params: `{name}` cannot be {value!r}. {error.errors()[0]['msg']}.") from None
        tried = space.get(name, ())
        if _are_numbers([value, *tried]) and tried and min(tried) >= 0:
            zero_allowed = min(tried) == 0
            if not 0 <= checked[name] < np.inf or (value == 0 and not zero_allowed):
                bound = "0 or more" if zero_allowed else "above 0"
                raise InputError(f"params: `{name}` cannot be {value!r}. It must be a number {bound}.")
    return kind(**checked)


def list_grid(space: Space, start: Params) -> list[Params]:
    """Every combination of the space's values. Settings outside the space keep their value from `start`.

    >>> list_grid({"depth": [2, 3]}, {"depth": 9, "trees": 50})
    [{'depth': 2, 'trees': 50}, {'depth': 3, 'trees': 50}]
    """
    return [start | dict(zip(space, values, strict=True)) for values in product(*space.values())]


def list_nudges(space: Space, start: Params) -> list[Params]:
    """Candidates that differ from `start` in one setting, taken from each setting in turn.

    >>> list_nudges({"a": [1, 2, 3], "b": [5, 6]}, {"a": 2, "b": 5})
    [{'a': 1, 'b': 5}, {'a': 2, 'b': 6}, {'a': 3, 'b': 5}]
    """
    nudges = [
        (turn, start | {name: value})
        for name, values in space.items()
        for turn, value in enumerate(value for value in values if value != start[name])
    ]
    return [params for _, params in sorted(nudges, key=lambda nudge: nudge[0])]


def draw_candidates(
    space: Space, start: Params, count: int, tried: Sequence[Params], random: np.random.Generator
) -> list[Params]:
    """Up to `count` different candidates that have not been tried."""
    drawn = (start | {name: _draw(values, random) for name, values in space.items()} for _ in range(DRAWS_EACH * count))
    return [params for params in drop_repeats(list(drawn)) if params not in tried][:count]


def narrow_space(space: Space, best: Sequence[Params]) -> Space:
    """Shrink the search space to the values of the best candidates."""
    return {name: list(dict.fromkeys(params[name] for params in best)) for name in space}


def drop_repeats(candidates: Sequence[Params]) -> list[Params]:
    return list({write_params(params): params for params in candidates}.values())


def write_params(params: Params) -> str:
    return json.dumps(params, sort_keys=True)


def _draw(values: Sequence[Any], random: np.random.Generator) -> Any:
    if not _are_numbers(values):
        return values[int(random.integers(len(values)))]
    low, high = min(values), max(values)
    if all(isinstance(value, int) for value in values):
        return int(random.integers(low, high, endpoint=True))
    wide = low > 0 and high >= LOG_SCALE_RATIO * low
    drawn = low * (high / low) ** random.random() if wide else random.uniform(low, high)
    return float(f"{drawn:.{DIGITS}g}")


def _are_numbers(values: Sequence[Any]) -> bool:
    return all(isinstance(value, int | float) and not isinstance(value, bool) for value in values)
