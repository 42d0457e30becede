"""Ridge regression for a sum of terms on the grid of days by slots, with each term's prior as its penalty.

The full design matrix, inputs times hours, is never built: the normal equations are summed hour by hour from the
inputs alone, which is many times faster. They are factored once, in single precision. That Cholesky factor then
preconditions a few steps of conjugate gradients for each new set of weights.
"""

from collections.abc import Mapping
from functools import cache
from itertools import groupby, pairwise

import numpy as np
from scipy import linalg

from ...grid import mark_any
from .bases import exponential_kernel, hat_basis
from .terms import Coefficients, Hours, Term

SMOOTH_KNOTS = 9  # About one every three hours.
SMOOTH_SCALE_KNOTS = 2.0  # Morning and evening are nearly unrelated.
HOURLY_SCALE_HOURS = 2.5  # About the width of a rush hour.
JITTER = 2e-5  # Relative to the diagonal. Well above single precision's rounding, so the factor always exists.
STEPS = 4  # Conjugate gradient iterations. More move a forecast by far less than its error.


class Ridge:
    """A solver that is factored once for several fits. Weights are inverse variances, and zero for unknown values."""

    def __init__(self, terms: list[Term], prior_sds: Mapping[str, float], weights: np.ndarray) -> None:
        """`weights` need only be near those of the fits to come, but must be zero in the same places."""

        def arrange(term: Term) -> tuple[int, int]:
            return term.hours.value, term.inputs.shape[2]

        groups = groupby(sorted(terms, key=arrange), arrange)
        self._blocks = [_Block(list(alike), prior_sds, weights > 0) for _, alike in groups]
        edges = np.cumsum([0, *(len(block.prior_mean) for block in self._blocks)])
        self._spans = [slice(start, end) for start, end in pairwise(edges)]
        self._prior_mean = np.concatenate([block.prior_mean for block in self._blocks])
        self._departure = np.zeros(len(self._prior_mean))
        self._factor = self._factorise(np.ascontiguousarray(weights.T, np.float32))

    def solve(self, values: np.ndarray, weights: np.ndarray, steps: int = STEPS) -> np.ndarray:
        """Find the posterior mode by conjugate gradients, starting from the last fit, and return the fitted values."""
        fitted = self._predict(self._prior_mean + self._departure).astype(float)
        residual = self._project(weights * (values - fitted)) - self._penalise(self._departure)
        direction, last_gain = np.zeros(len(residual)), np.inf
        for _ in range(steps):
            preconditioned = self._precondition(residual)
            gain = residual @ preconditioned
            if gain < np.finfo(np.float32).eps:
                break
            direction = preconditioned + gain / last_gain * direction
            change = self._predict(direction)
            curvature = self._project(weights * change) + self._penalise(direction)
            length = gain / (direction @ curvature)
            self._departure += length * direction
            fitted += length * change
            residual, last_gain = residual - length * curvature, gain
        return fitted

    def get_coefficients(self) -> Coefficients:
        coefficients = {}
        for block, part in self._split(self._departure):
            coefficients |= block.name_coefficients(part)
        return coefficients

    def _factorise(self, weights: np.ndarray) -> np.ndarray:
        normal = np.zeros((len(self._prior_mean), len(self._prior_mean)), np.float32)
        for place, (block, rows) in enumerate(zip(self._blocks, self._spans, strict=True)):
            normal[rows, rows] = np.kron(block.precision.astype(np.float32), block.hours_precision.astype(np.float32))
            for other, columns in zip(self._blocks[place:], self._spans[place:], strict=True):
                normal[rows, columns] += block.multiply(other, weights)
        normal[np.diag_indices(len(normal))] *= 1 + JITTER
        return linalg.cho_factor(normal.T, lower=True, overwrite_a=True, check_finite=False)[0]

    def _precondition(self, vector: np.ndarray) -> np.ndarray:
        half = linalg.solve_triangular(self._factor, vector.astype(np.float32), lower=True, check_finite=False)
        return linalg.solve_triangular(self._factor, half, trans=1, lower=True, check_finite=False).astype(float)

    def _split(self, solution: np.ndarray) -> list[tuple[_Block, np.ndarray]]:
        """Split a solution into each block's coefficients, as inputs by hourly basis functions."""
        pairs = zip(self._blocks, self._spans, strict=True)
        return [(block, solution[span].reshape(-1, block.basis.shape[1])) for block, span in pairs]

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

    def __init__(self, terms: list[Term], prior_sds: Mapping[str, float], known: np.ndarray) -> None:
        self.terms = terms
        self.basis, self.hours_precision = _build_hourly_basis(terms[0].hours, known.shape[1])
        known = known if terms[0].inputs.shape[2] > 1 else mark_any(known, 1)[:, None]
        inputs = np.concatenate([term.inputs for term in terms])
        seen = ((inputs != 0) & known).any(axis=(1, 2))
        self.inputs = np.ascontiguousarray(inputs[seen].transpose(2, 0, 1))
        covariance = np.asarray(linalg.block_diag(*(term.sum_covariance(prior_sds) for term in terms)))
        self.precision = np.linalg.inv(covariance[np.ix_(seen, seen)])
        self.to_all_inputs = covariance[:, seen] @ self.precision
        self.all_prior_means = np.concatenate([np.broadcast_to(term.prior_mean, len(term.inputs)) for term in terms])
        self.prior_mean = self.all_prior_means[seen].repeat(self.basis.shape[1])

    def name_coefficients(self, departure: np.ndarray) -> Coefficients:
        by_slot = (self.all_prior_means[:, None] + self.to_all_inputs @ departure @ self.basis.T).astype(np.float32)
        parts = np.split(by_slot, np.cumsum([len(term.inputs) for term in self.terms])[:-1])
        return {term.name: part for term, part in zip(self.terms, parts, strict=True)}

    def apply(self, solution: np.ndarray) -> np.ndarray:
        by_slot = self.basis @ solution.T.astype(np.float32)
        if len(self.inputs) == 1:
            return (by_slot @ self.inputs[0]).T
        return (by_slot[:, None] @ self.inputs)[:, 0].T

    def project(self, values: np.ndarray) -> np.ndarray:
        by_slot = self.inputs[0] @ values.T if len(self.inputs) == 1 else (self.inputs @ values[:, :, None])[:, :, 0].T
        return (by_slot @ self.basis).ravel()

    def multiply(self, other: _Block, weights: np.ndarray) -> np.ndarray:
        """The part of X'WX that has this block's rows and the other block's columns."""
        if len(self.inputs) == 1 and self.basis.shape[1] == 1:
            # The level has hundreds of inputs, but each holds all day, so the other side is summed over the day first.
            if len(other.inputs) == 1:
                daily = other.inputs[0].T[:, :, None] * (weights.T @ other.basis)[:, None]
            else:
                daily = other.inputs.transpose(2, 1, 0) @ (weights.T[:, :, None] * other.basis)
            return self.inputs[0] @ daily.reshape(weights.shape[1], len(other.prior_mean))
        by_slot = self.inputs @ (other.inputs * weights[:, None]).transpose(0, 2, 1)
        hours = self.basis[:, :, None] * other.basis[:, None]
        product = np.tensordot(by_slot, hours, (0, 0)).transpose(0, 2, 1, 3)
        return product.reshape(len(self.prior_mean), len(other.prior_mean))


@cache
def _build_hourly_basis(hours: Hours, slots: int) -> tuple[np.ndarray, np.ndarray]:
    """The basis for an effect's variation over the day, as slots by functions, and its inverse prior correlation."""
    if hours is Hours.SAME or slots == 1:
        return np.ones((slots, 1), np.float32), np.eye(1)
    count, length_scale = (slots, HOURLY_SCALE_HOURS) if hours is Hours.EACH else (SMOOTH_KNOTS, SMOOTH_SCALE_KNOTS)
    knots = np.arange(count)
    basis = hat_basis(np.linspace(0, count - 1, slots), knots)
    return basis.T.copy(), np.linalg.inv(exponential_kernel(knots, length_scale))
