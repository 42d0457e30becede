"""How far counts fall from the system's model, learnt from its errors."""

from dataclasses import dataclass

import numpy as np

from ..target import from_log, to_log
from .bases import spread_over_knots
from .knobs import K


def _inputs(conditions, centre, weather, top):
    hour = np.broadcast_to(np.arange(centre.shape[1]), centre.shape)
    day = lambda v: np.broadcast_to(v[:, None], centre.shape)[None]
    return np.concatenate(
        [
            np.ones((1, *centre.shape)),
            spread_over_knots(centre - top, np.array([-5, -3.5, -2, -1, 0])),
            spread_over_knots(weather, np.array([-2, -1, -0.5, -0.2, 0, 0.3])),
            spread_over_knots(hour, np.arange(0, 25, 4)),
            day(conditions.off),
            day(conditions.kind > 0),
            day(conditions.usual_change),
        ],
        dtype=np.float32,
    )


@dataclass(frozen=True)
class Spread:
    top: float
    coefficients: np.ndarray
    history: tuple[int, int]
    days: int

    @classmethod
    def learn(cls, conditions, centre, weather, total, share, history):
        known = np.isfinite(total)
        top = float(np.quantile(centre[known], 0.95))
        X = _inputs(conditions, centre, weather, top)[:, known]
        miss = np.abs(to_log(total) - centre)[known]
        beta = np.zeros(len(X))
        beta[0] = np.log(miss.mean() + 1e-3)
        P = np.diag(np.r_[1e-3, np.full(len(X) - 1, 30.0)])
        G = np.linalg.inv(X @ X.T + P)
        for _ in range(6):
            beta += G @ (X @ (np.minimum(miss / np.exp(beta.astype(np.float32) @ X), 5) - 1) - P @ beta)
        return cls(top, beta, history, int(known.any(axis=1).sum()))

    def describe(self, conditions, centre, weather):
        sd = (
            1.25
            * (1 + 14 / self.days)
            * np.exp(np.tensordot(self.coefficients, _inputs(conditions, centre, weather, self.top), 1))
        )
        lead = np.maximum(conditions.grid.day_numbers - self.history[1], 0)[:, None]
        median = np.maximum(from_log(centre), 0.01)
        dispersion = np.clip(sd**2 - 1 / (1 + median), 1e-3, 2) + 0.0006 * lead
        return median * (1 + dispersion / 3) + 0.3 * median / (1 + median), dispersion
