"""A term of an additive model: a few inputs, with a prior on their coefficients."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum

import numpy as np

Coefficients = dict[str, np.ndarray]  # For each term's name, inputs by slots.


class Hours(Enum):
    """How a term's coefficients may vary over the day."""

    SAME = 1
    SMOOTH = 2
    EACH = 3


@dataclass(frozen=True)
class Term:
    name: str
    driver: str  # The feature that it counts towards in the importance table.
    inputs: np.ndarray  # Inputs by days by slots; by days by 1 for those that hold all day. NaN where unknown.
    # The prior is a sum of components: each one's name in `priors.py`, and its correlation (None if independent).
    prior: Mapping[str, np.ndarray | None]
    hours: Hours = Hours.SAME
    prior_mean: np.ndarray | float = 0.0  # One value for all the inputs' coefficients, or one for each.

    def sum_covariance(self, prior_sds: Mapping[str, float]) -> np.ndarray:
        """The prior covariance of the inputs' coefficients."""
        identity = np.eye(len(self.inputs))
        parts = [prior_sds[name] ** 2 * (identity if each is None else each) for name, each in self.prior.items()]
        return np.sum(parts, axis=0)

    def apply(self, coefficients: Coefficients) -> np.ndarray:
        """The effect on each day and slot."""
        if self.inputs.shape[2] == 1:
            return self.inputs[:, :, 0].T @ coefficients[self.name]
        return np.einsum("ids,is->ds", self.inputs, coefficients[self.name])


def make_term(
    name: str,
    driver: str,
    inputs: np.ndarray,
    correlation: np.ndarray | None = None,
    hours: Hours = Hours.SAME,
    prior_mean: np.ndarray | float = 0.0,
) -> Term:
    """A term whose prior has one component, named like the term. Daily inputs may leave out the slots' axis."""
    inputs = np.atleast_3d(inputs).astype(np.float32, copy=False)
    return Term(name, driver, inputs, {name: correlation}, hours, prior_mean)


def sum_terms(terms: list[Term], coefficients: Coefficients) -> np.ndarray:
    """The terms' joint effect, as days by slots; a plain zero if there are none."""
    return np.sum([term.apply(coefficients) for term in terms], axis=0, dtype=float)
