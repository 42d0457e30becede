"""Each station's share of the system's total."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from .bases import correlate_roughly, cross, mark_classes, spread_over_knots
from .calendar_terms import split_by_day_type
from .conditions import read_site_weather
from .knobs import K
from .weather_terms import average_daytime

AGES = np.array(
    [-21, -7, -3, 0, 2, 4, 7, 11, 16, 22, 29, 38, 49, 63, 80, 100, 125, 155, 190, 230, 275, 320, 350, 371, 392]
)


def day_inputs(e, last):
    c = e.conditions
    t = split_by_day_type(c)
    age = last - c.grid.day_numbers
    fine = average_daytime(e.weather_effect)[:, 0].clip(-1.5, 1)
    angle = 2 * np.pi * c.season
    coarse = np.array([0, 30, 90, 200, 392])
    temp = np.nan_to_num((average_daytime(c.readings["temp"])[:, 0] - 12) / 10) if "temp" in c.readings else 0 * fine
    yr = np.abs(np.sin(np.pi * np.subtract.outer(AGES, AGES) / 365)) * 365 / np.pi
    parts = [
        (
            spread_over_knots(age, AGES),
            1
            + K("s_level", 0.3) ** 2 * correlate_roughly(AGES, 300)
            + K("s_fast", 0.05) ** 2 * correlate_roughly(AGES, K("s_reach", 7))
            + K("s_year", 0.05) ** 2 * np.exp(-yr / 40),
        ),
        (spread_over_knots(age, coarse) * (c.off - 0.3), K("s_off", 0.15) ** 2 * correlate_roughly(coarse, 300)),
        (mark_classes(c.weekday, 7), K("s_wd", 0.04) ** 2 * np.eye(7)),
        (t * fine, K("s_fine", 0.2) ** 2 * np.array([[1, 0.7], [0.7, 1]])),
        (t * temp, K("s_temp", 0.05) ** 2 * np.array([[1, 0.7], [0.7, 1]])),
        (cross(t, np.array([np.cos(angle), np.sin(angle)])), K("s_season", 0.05) ** 2 * np.eye(4)),
        (
            np.array([c.school_holiday * t[0], (c.kind == 1), c.usual_change * t[0], c.usual_change * t[1]]),
            K("s_hol", 0.1) ** 2 * np.diag([1, 1, 4, 4]),
        ),
    ]
    return np.concatenate([p[0] for p in parts], dtype=np.float32), linalg.block_diag(
        *[np.linalg.inv(p[1]) for p in parts]
    )


def regress(X, P, O, E, noise):
    """Columns of O and E (days by series)."""
    k = len(X)
    XX = cross(X, X)
    beta = np.zeros((O.shape[1], k))
    fit = np.log((O.sum(0) + 1) / (E.sum(0) + 1)) + 0 * O
    for it in range(K("s_its", 3)):
        mu = E * np.exp(fit)
        m = (O + mu) / 2 if it == 0 else mu
        z = fit + np.where(m > 0, np.log((O + 3) / (mu + 3)) * (mu + 3) / (mu + 1e-6), 0).clip(-3, 3)
        w = mu / (1 + noise**2 * mu)
        if it:
            w = w * np.minimum(1, K("s_huber", 1.5) / (np.abs(z - fit) * np.sqrt(w) + 1e-9))
        w = w.astype(np.float32)
        G = (w.T @ XX.T).reshape(-1, k, k) + P
        beta = np.linalg.solve(G, ((w * z).T @ X.T)[:, :, None])[:, :, 0].astype(np.float32)
        fit = X.T @ beta.T
    return beta


def classes(c):
    t = split_by_day_type(c)
    return [
        t,
        mark_classes(np.where(c.kind == 1, 6, c.weekday), 7),
        np.array([t[0] * c.school_holiday, t[0] * (1 - c.school_holiday)], np.float32),
        t,
    ]


class StationModel:
    def fit(self, features, stations, e, total, counts):
        days, slots, S = counts.shape
        self.last = int(e.conditions.grid.day_numbers[-1])
        seen = np.isfinite(counts) & np.isfinite(total)[:, :, None]
        y = np.where(seen, counts, 0)
        mu = np.nan_to_num(total).astype(np.float32)[:, :, None] * seen
        self.base = ((y.sum((0, 1)) + 1) / (mu.sum((0, 1)) + S)).astype(np.float32)
        mu *= self.base
        age = np.arange(days)[::-1]
        apart = np.abs(np.subtract.outer(np.arange(slots), np.arange(slots)))
        apart = np.minimum(apart, slots - apart)
        self.ratios = []
        cl = classes(e.conditions)

        def ratio(C, hl, nxt, rides, pdays):
            W = (C * 0.5 ** (age / hl)).astype(np.float32)
            H = (nxt**apart).astype(np.float32)
            o, x = (H @ np.tensordot(W, v, 1) for v in (y, mu))
            prior = rides + pdays * x / (W.sum(1)[:, None, None] * H[0].sum() + 1e-9)
            r = (o + prior) / (x + prior) - 1
            self.ratios.append(r)
            mu[:] *= 1 + np.tensordot(C.T, r, 1)

        X, P = day_inputs(e, self.last)
        self.beta = regress(X, P, y.sum(1), mu.sum(1), K("s_noise", 0.12))
        f = np.exp(X.T @ self.beta.T)[:, None]
        mu *= f
        ratio(cl[0], K("r1_hl", 90), K("r1_n", 0.1), K("r1_r", 4), 0)
        b = regress(X, P, y.sum(1), mu.sum(1) / f[:, 0], K("s_noise", 0.12))
        mu *= np.exp(X.T @ (b - self.beta).T)[:, None]
        self.beta = b
        ratio(cl[1], K("r2_hl", 120), K("r2_n", 0.3), K("r2_r", 30), K("r2_d", 2))
        ratio(cl[2], K("r3_hl", 200), K("r3_n", 0.2), K("r3_r", 50), K("r3_d", 4))
        ratio(cl[3], K("r4_hl", 10), K("r4_n", 0.3), K("r4_r", 30), K("r4_d", 3))
        y, mu, seen = y[-119:], mu[-119:], seen[-119:]
        w = seen * (0.5 ** (age[-119:, None, None] / 28)).astype(np.float32) / (1 + mu) ** 1.5
        excess, scale = (w * ((y - mu) ** 2 - mu)).sum((0, 1)), (w * mu**1.5).sum((0, 1))
        self.noise = np.maximum((excess + 20 * excess.sum() / (scale.sum() + 1e-9)) / (scale + 20), 0)
        return self

    def predict(self, features, stations, e):
        X, _ = day_inputs(e, self.last)
        mu = e.mean[:, :, None].astype(np.float32) * self.base * np.exp(X.T @ self.beta.T)[:, None]
        for C, r in zip(classes(e.conditions), self.ratios):
            mu *= 1 + np.tensordot(C.T, r, 1)
        return mu, K("s_spread", 1.0) * self.noise / np.sqrt(mu + 1e-6)
