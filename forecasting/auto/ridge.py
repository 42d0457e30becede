"""Ridge regression for a sum of terms on the grid of days by slots, with each term's prior as its penalty.

The full design matrix, inputs times hours, is never built: the normal equations are summed hour by hour from the
inputs alone, which is many times faster. They are factored once, in single precision. That factor then guides a few
steps of conjugate gradients for each new set of weights.
"""

from collections.abc import Mapping
from functools import cache
from itertools import groupby, pairwise

import numpy as np
from scipy import linalg

from ..grid import mark_any
from .bases import correlate_roughly, join_unrelated, spread_over_knots
from .terms import Coefficients, Hours, Term

SMOOTH_KNOTS = 9  # About one every three hours.
SMOOTH_REACH_KNOTS = 2.0  # Morning and evening are nearly unrelated.
HOURLY_REACH_HOURS = 2.5  # About the width of a rush hour.
JITTER = 2e-5  # Of the diagonal. Well above single precision's rounding, so the factor always exists.
STEPS = 4  # Of conjugate gradients. More move a forecast by far less than its error.


class Ridge:
    """Terms, arranged once for several fits. Weights are the values' inverse variances, and zero where unknown."""

    def __init__(self, terms: list[Term], sizes: Mapping[str, float], weights: np.ndarray) -> None:
        """`weights` need only be near those of the fits to come, but must be zero in the same places."""

        def arrange(term: Term) -> tuple[int, int]:
            return term.hours.value, term.inputs.shape[2]

        groups = groupby(sorted(terms, key=arrange), arrange)
        self._blocks = [_Block(list(alike), sizes, weights > 0) for _, alike in groups]
        edges = np.cumsum([0, *(len(block.guess) for block in self._blocks)])
        self._spans = [slice(start, end) for start, end in pairwise(edges)]
        self._guess = np.concatenate([block.guess for block in self._blocks])
        self._departure = np.zeros(len(self._guess))
        self._factor = self._factorise(np.ascontiguousarray(weights.T, np.float32))

    def solve(self, values: np.ndarray, weights: np.ndarray, steps: int = STEPS) -> np.ndarray:
        """Move from the last fit's coefficients to the most probable ones, and give the fitted values."""
        fitted = self._predict(self._guess + self._departure).astype(float)
        slope = self._project(weights * (values - fitted)) - self._penalise(self._departure)
        direction, last_gain = np.zeros(len(slope)), np.inf
        for _ in range(steps):
            guided = self._divide(slope)
            gain = slope @ guided
            if gain < np.finfo(np.float32).eps:
                break
            direction = guided + gain / last_gain * direction
            change = self._predict(direction)
            bend = self._project(weights * change) + self._penalise(direction)
            length = gain / (direction @ bend)
            self._departure += length * direction
            fitted += length * change
            slope, last_gain = slope - length * bend, gain
        return fitted

    def get_coefficients(self) -> Coefficients:
        coefficients = {}
        for block, part in self._split(self._departure):
            coefficients |= block.name_coefficients(part)
        return coefficients

    def _factorise(self, weights: np.ndarray) -> np.ndarray:
        normal = np.zeros((len(self._guess), len(self._guess)), np.float32)
        for place, (block, rows) in enumerate(zip(self._blocks, self._spans, strict=True)):
            normal[rows, rows] = np.kron(block.precision.astype(np.float32), block.hours_precision.astype(np.float32))
            for other, columns in zip(self._blocks[place:], self._spans[place:], strict=True):
                normal[rows, columns] += block.multiply(other, weights)
        normal[np.diag_indices(len(normal))] *= 1 + JITTER
        return linalg.cho_factor(normal.T, lower=True, overwrite_a=True, check_finite=False)[0]

    def _divide(self, vector: np.ndarray) -> np.ndarray:
        half = linalg.solve_triangular(self._factor, vector.astype(np.float32), lower=True, check_finite=False)
        return linalg.solve_triangular(self._factor, half, trans=1, lower=True, check_finite=False).astype(float)

    def _split(self, solution: np.ndarray) -> list[tuple["_Block", np.ndarray]]:
        """Each block, with its part as inputs by shapes of the day."""
        pairs = zip(self._blocks, self._spans, strict=True)
        return [(block, solution[span].reshape(-1, block.shapes.shape[1])) for block, span in pairs]

    def _predict(self, solution: np.ndarray) -> np.ndarray:
        return np.sum([block.apply(part) for block, part in self._split(solution)], axis=0)

    def _project(self, values: np.ndarray) -> np.ndarray:
        by_slot = np.ascontiguousarray(values.T, np.float32)
        return np.concatenate([block.project(by_slot) for block in self._blocks])

    def _penalise(self, solution: np.ndarray) -> np.ndarray:
        parts = self._split(solution)
        return np.concatenate([(block.precision @ part @ block.hours_precision).ravel() for block, part in parts])


class _Block:
    """Terms that vary over the day in the same way. Arrays here have the slot first.

    An input that is zero wherever a value is known, such as a knot in the future, stays out of the equations. Its
    coefficient follows from the others through the prior.
    """

    def __init__(self, terms: list[Term], sizes: Mapping[str, float], known: np.ndarray) -> None:
        self.terms = terms
        self.shapes, self.hours_precision = _describe_hours(terms[0].hours, known.shape[1])
        known = known if terms[0].inputs.shape[2] > 1 else mark_any(known, 1)[:, None]
        inputs = np.concatenate([term.inputs for term in terms])
        seen = ((inputs != 0) & known).any(axis=(1, 2))
        self.inputs = np.ascontiguousarray(inputs[seen].transpose(2, 0, 1))
        covariance = join_unrelated([term.sum_prior(sizes) for term in terms])
        self.precision = np.linalg.inv(covariance[np.ix_(seen, seen)])
        self.to_all_inputs = covariance[:, seen] @ self.precision
        self.all_guesses = np.concatenate([np.broadcast_to(term.guess, len(term.inputs)) for term in terms])
        self.guess = self.all_guesses[seen].repeat(self.shapes.shape[1])

    def name_coefficients(self, departure: np.ndarray) -> Coefficients:
        by_slot = (self.all_guesses[:, None] + self.to_all_inputs @ departure @ self.shapes.T).astype(np.float32)
        parts = np.split(by_slot, np.cumsum([len(term.inputs) for term in self.terms])[:-1])
        return {term.name: part for term, part in zip(self.terms, parts, strict=True)}

    def apply(self, solution: np.ndarray) -> np.ndarray:
        by_slot = self.shapes @ solution.T.astype(np.float32)
        if len(self.inputs) == 1:
            return (by_slot @ self.inputs[0]).T
        return (by_slot[:, None] @ self.inputs)[:, 0].T

    def project(self, values: np.ndarray) -> np.ndarray:
        by_slot = self.inputs[0] @ values.T if len(self.inputs) == 1 else (self.inputs @ values[:, :, None])[:, :, 0].T
        return (by_slot @ self.shapes).ravel()

    def multiply(self, other: "_Block", weights: np.ndarray) -> np.ndarray:
        """This block's rows and the other's columns of the normal equations."""
        if len(self.inputs) == 1 and self.shapes.shape[1] == 1:
            # The level has hundreds of inputs, but each holds all day, so the other side is summed over the day first.
            if len(other.inputs) == 1:
                daily = other.inputs[0].T[:, :, None] * (weights.T @ other.shapes)[:, None]
            else:
                daily = other.inputs.transpose(2, 1, 0) @ (weights.T[:, :, None] * other.shapes)
            return self.inputs[0] @ daily.reshape(weights.shape[1], len(other.guess))
        by_slot = self.inputs @ (other.inputs * weights[:, None]).transpose(0, 2, 1)
        hours = self.shapes[:, :, None] * other.shapes[:, None]
        return np.tensordot(by_slot, hours, (0, 0)).transpose(0, 2, 1, 3).reshape(len(self.guess), len(other.guess))


@cache
def _describe_hours(hours: Hours, slots: int) -> tuple[np.ndarray, np.ndarray]:
    """The shapes that an effect can take over the day, as slots by shapes, and their inverse prior correlation."""
    if hours is Hours.SAME or slots == 1:
        return np.ones((slots, 1), np.float32), np.eye(1)
    count, reach = (slots, HOURLY_REACH_HOURS) if hours is Hours.EACH else (SMOOTH_KNOTS, SMOOTH_REACH_KNOTS)
    knots = np.arange(count)
    shapes = spread_over_knots(np.linspace(0, count - 1, slots), knots)
    return shapes.T.copy(), np.linalg.inv(correlate_roughly(knots, reach))
