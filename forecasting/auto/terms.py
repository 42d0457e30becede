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
    driver: str  # What it belongs to in the importance table.
    inputs: np.ndarray  # Inputs by days by slots; by days by 1 for those that hold all day. NaN where unknown.
    # The coefficients are a sum of parts: the name of each part's size, and its correlation (None if it has none).
    prior: Mapping[str, np.ndarray | None]
    hours: Hours = Hours.SAME
    guess: np.ndarray | float = 0.0  # The prior mean of each input's coefficient.

    def sum_prior(self, sizes: Mapping[str, float]) -> np.ndarray:
        """The prior covariance of the inputs' coefficients."""
        unrelated = np.eye(len(self.inputs))
        parts = [sizes[name] ** 2 * (unrelated if related is None else related) for name, related in self.prior.items()]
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
    related: np.ndarray | None = None,
    hours: Hours = Hours.SAME,
    guess: np.ndarray | float = 0.0,
) -> Term:
    """A term whose prior has one part, of the same name. Inputs that hold all day may leave out the slots' axis."""
    return Term(name, driver, np.atleast_3d(inputs).astype(np.float32, copy=False), {name: related}, hours, guess)


def sum_terms(terms: list[Term], coefficients: Coefficients) -> np.ndarray:
    """The terms' joint effect, as days by slots; a plain zero if there are none."""
    return np.sum([term.apply(coefficients) for term in terms], axis=0, dtype=float)
