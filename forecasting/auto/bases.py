"""The pieces that terms are made of: inputs that draw a curve, and priors that say how smooth it is."""

import numpy as np
from scipy import linalg


def spread_over_knots(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """One input for each knot, such that their weighted sum is a broken line, flat beyond the ends. NaN stays NaN.

    >>> spread_over_knots(np.array([2.5, 99.0]), np.array([0, 10, 20])).T.tolist()
    [[0.75, 0.25, 0.0], [0.0, 0.0, 1.0]]
    """
    place = np.interp(values, knots, np.arange(len(knots))).astype(np.float32)
    inputs = np.abs(np.subtract.outer(np.arange(len(knots), dtype=np.float32), place))
    np.subtract(1, inputs, out=inputs)
    return np.maximum(inputs, 0, out=inputs)


def mark_classes(values: np.ndarray, count: int) -> np.ndarray:
    return np.equal.outer(np.arange(count), values).astype(np.float32)


def cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Each input of one set times each of the other. Their prior correlation is the Kronecker product."""
    product = first[:, None] * second
    return product.reshape(-1, *product.shape[2:])


def correlate_roughly(knots: np.ndarray, reach: float) -> np.ndarray:
    """The prior of a line that wanders at random, and forgets where it was over `reach`."""
    return np.exp(-np.abs(np.subtract.outer(knots, knots)) / reach)


def correlate_smoothly(knots: np.ndarray, reach: float) -> np.ndarray:
    """The prior of a line that keeps its slope for a while (Matérn 3/2)."""
    distance = np.sqrt(3) * np.abs(np.subtract.outer(knots, knots)) / reach
    return (1 + distance) * np.exp(-distance)


def correlate_around(count: int, reach: float) -> np.ndarray:
    """The prior of a rough line through `count` knots on a circle."""
    angle = np.pi * np.arange(count) / count
    return np.exp(-count / np.pi * np.abs(np.sin(np.subtract.outer(angle, angle))) / reach)


def join_unrelated(covariances: list[np.ndarray]) -> np.ndarray:
    """The covariance of several sets of coefficients that have nothing to do with each other."""
    return np.asarray(linalg.block_diag(*covariances))
