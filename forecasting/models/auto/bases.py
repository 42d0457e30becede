"""Basis functions, which make a term's inputs, and kernels, which give its coefficients' prior correlation."""

import numpy as np


def measure_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """From each of the first values to each of the second."""
    return abs(np.subtract.outer(first, second))


def hat_basis(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """A piecewise-linear basis, with one hat function for each knot. It is flat beyond the ends. NaN stays NaN.

    >>> hat_basis(np.array([2.5, 99.0]), np.array([0, 10, 20])).T.tolist()
    [[0.75, 0.25, 0.0], [0.0, 0.0, 1.0]]
    """
    place = np.interp(values, knots, np.arange(len(knots))).astype(np.float32)
    inputs = measure_distances(np.arange(len(knots), dtype=np.float32), place)
    np.subtract(1, inputs, out=inputs)
    return np.maximum(inputs, 0, out=inputs)


def one_hot(values: np.ndarray, count: int) -> np.ndarray:
    return np.equal.outer(np.arange(count), values).astype(np.float32)


def cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Interactions: each input of one set times each of the other. Their prior correlation is a Kronecker product."""
    product = first[:, None] * second
    return product.reshape(-1, *product.shape[2:])


def exponential_kernel(knots: np.ndarray, length_scale: float) -> np.ndarray:
    """Exponential kernel: the prior of a random walk that reverts to its mean over `length_scale`."""
    return np.exp(-measure_distances(knots, knots) / length_scale)


def matern_kernel(knots: np.ndarray, length_scale: float) -> np.ndarray:
    """Matérn 3/2 kernel: the prior of a smooth curve, whose slope persists over about `length_scale`."""
    distance = np.sqrt(3) * measure_distances(knots, knots) / length_scale
    return (1 + distance) * np.exp(-distance)


def periodic_kernel(count: int, length_scale: float) -> np.ndarray:
    """Exponential kernel for `count` evenly spaced knots on a circle, such as the weeks of a year."""
    angle = np.pi * np.arange(count) / count
    sines: np.ndarray = np.sin(measure_distances(angle, angle))
    return np.exp(-count / np.pi * sines / length_scale)
