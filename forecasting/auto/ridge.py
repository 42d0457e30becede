"""A sum of terms on the grid of days by slots, fitted by ridge regression with a Gaussian prior for each term.

A term is a few inputs whose coefficients may vary over the hours of the day. The full design matrix, inputs times
hours, is never built: the normal equations are summed hour by hour from the inputs alone, which is many times faster.
"""

from dataclasses import dataclass
from enum import Enum
from functools import cache
from itertools import groupby

import numpy as np
from scipy import linalg

from .bases import correlate_roughly, spread_over_knots

SMOOTH_KNOTS = 9  # About one every three hours.
SMOOTH_REACH_KNOTS = 2.0
HOURLY_REACH_HOURS = 2.5

Coefficients = dict[str, np.ndarray]  # For each term's name, inputs by slots.


class Hours(Enum):
    """How a term's effect may vary over the day."""

    SAME = 1
    SMOOTH = 2
    EACH = 3


@dataclass(frozen=True)
class Term:
    name: str
    driver: str  # What it belongs to in the importance table.
    inputs: np.ndarray  # Inputs by days by slots; by days by 1 for those that hold all day. NaN where unknown.
    size: float  # The prior standard deviation of a coefficient, on the log scale.
    hours: Hours = Hours.SAME
    correlation: np.ndarray | None = None  # Between the inputs' coefficients. None if they are unrelated.
    guess: np.ndarray | None = None  # The prior mean of each input's coefficient. None for zero.

    def invert_prior(self) -> np.ndarray:
        related = np.eye(len(self.inputs)) if self.correlation is None else np.linalg.inv(self.correlation)
        return related / self.size**2

    def apply(self, coefficients: np.ndarray) -> np.ndarray:
        """The effect on each day and slot."""
        coefficients = coefficients.astype(np.float32)
        if self.inputs.shape[2] == 1:
            return self.inputs[:, :, 0].T @ coefficients
        return np.einsum("ids,is->ds", self.inputs, coefficients)


class Ridge:
    """The terms, arranged once for several fits with different weights."""

    def __init__(self, terms: list[Term], slots: int) -> None:
        def arrange(term: Term) -> tuple[int, int]:
            return term.hours.value, term.inputs.shape[2]

        self._blocks = [_Block(list(alike), slots) for _, alike in groupby(sorted(terms, key=arrange), arrange)]
        edges = np.cumsum([0, *(len(block.guess) for block in self._blocks)])
        self._spans = [slice(start, end) for start, end in zip(edges[:-1], edges[1:], strict=True)]
        self._precision = linalg.block_diag(*(part for block in self._blocks for part in block.precisions))
        self._guess = np.concatenate([block.guess for block in self._blocks])

    def solve(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The most probable coefficients. `weights` are the inverse variances of `values`, and zero for unknown ones."""
        normal, weights = self._precision.copy(), np.ascontiguousarray(weights.T, np.float32)
        for place, (block, rows) in enumerate(zip(self._blocks, self._spans, strict=True)):
            for other, columns in zip(self._blocks[place:], self._spans[place:], strict=True):
                normal[rows, columns] += block.multiply(other, weights)
        self.factor = linalg.cho_factor(normal.T, lower=True, overwrite_a=True, check_finite=False)
        return self._guess + linalg.cho_solve(
            self.factor, self._project(values - self.predict(self._guess), weights), check_finite=False
        )

    def _project(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        misses = (values.T * weights).astype(np.float32)
        return np.concatenate([block.project(misses) for block in self._blocks])

    def predict(self, solution: np.ndarray) -> np.ndarray:
        return np.sum([block.apply(solution[span]) for block, span in zip(self._blocks, self._spans, strict=True)], 0)

    def split(self, solution: np.ndarray) -> Coefficients:
        coefficients = {}
        for block, span in zip(self._blocks, self._spans, strict=True):
            parts = np.split(block.expand(solution[span]), np.cumsum([len(term.inputs) for term in block.terms]))
            coefficients |= {term.name: part for term, part in zip(block.terms, parts, strict=False)}
        return coefficients


class _Block:
    """Terms that vary over the day in the same way. Arrays here have the slot first."""

    def __init__(self, terms: list[Term], slots: int) -> None:
        self.terms = terms
        self.basis, related_hours = _describe_hours(terms[0].hours, slots)
        self.inputs = np.ascontiguousarray(np.concatenate([term.inputs.transpose(2, 0, 1) for term in terms], axis=1))
        self.precisions = [np.kron(term.invert_prior(), related_hours) for term in terms]
        guesses = [np.zeros(len(term.inputs)) if term.guess is None else term.guess for term in terms]
        self.guess = np.concatenate(guesses).repeat(self.basis.shape[1])

    def expand(self, solution: np.ndarray) -> np.ndarray:
        return solution.reshape(-1, self.basis.shape[1]).astype(np.float32) @ self.basis.T

    def apply(self, solution: np.ndarray) -> np.ndarray:
        return (np.ascontiguousarray(self.expand(solution).T)[:, None] @ self.inputs)[:, 0].T

    def project(self, values: np.ndarray) -> np.ndarray:
        return ((self.inputs @ values[:, :, None])[:, :, 0].T @ self.basis).ravel()

    def multiply(self, other: "_Block", weights: np.ndarray) -> np.ndarray:
        """This block's rows and the other's columns of the normal equations."""
        slots, inputs, days = self.inputs.shape
        if slots == 1 and self.basis.shape[1] == 1:
            # The level has hundreds of inputs, but each holds all day, so the other side is summed over the day first.
            if len(other.inputs) == 1:
                daily = other.inputs[0].T[:, :, None] * (weights.T @ other.basis)[:, None]
            else:
                daily = other.inputs.transpose(2, 1, 0) @ (weights.T[:, :, None] * other.basis)
            return self.inputs[0] @ daily.reshape(days, -1)
        by_slot = self.inputs @ (other.inputs * weights[:, None]).transpose(0, 2, 1)
        hours = self.basis[:, :, None] * other.basis[:, None]
        return np.tensordot(by_slot, hours, (0, 0)).transpose(0, 2, 1, 3).reshape(inputs * self.basis.shape[1], -1)


@cache
def _describe_hours(hours: Hours, slots: int) -> tuple[np.ndarray, np.ndarray]:
    """The shapes that an effect can take over the day, as slots by shapes, and their inverse prior correlation."""
    if hours is Hours.SAME or slots == 1:
        return np.ones((slots, 1), np.float32), np.eye(1)
    count, reach = (slots, HOURLY_REACH_HOURS) if hours is Hours.EACH else (SMOOTH_KNOTS, SMOOTH_REACH_KNOTS)
    knots = np.arange(count)
    basis = spread_over_knots(np.linspace(0, count - 1, slots), knots)
    return basis.T.copy(), np.linalg.inv(correlate_roughly(knots, reach))
