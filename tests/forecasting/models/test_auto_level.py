"""The forecast of the level: each history chooses how fast it is followed."""

import numpy as np
import pytest
from bikecast.forecasting.models.auto.last_year import YEAR_DAYS, recall_last_year
from bikecast.forecasting.models.auto.level_filter import LevelSeries, filter_level


def follow(levels, last_year=None):
    zeros = np.zeros(len(levels))
    return filter_level(LevelSeries(levels, zeros, zeros, zeros if last_year is None else last_year), 7, agility=1)


def make_levels(walk_sd, noise_sd, days=300):
    random = np.random.default_rng(0)
    return random.normal(0, walk_sd, days).cumsum() + random.normal(0, noise_sd, days)


def test_a_city_that_wanders_is_followed_faster_and_with_less_certainty_than_a_steady_one():
    followed, variances = [], []
    for levels in (make_levels(0, 0.1), make_levels(0.08, 0.03)):
        plain, risen = follow(levels), follow(np.r_[levels[:-2], levels[-2:] + 0.2])
        followed.append((risen.ahead[-1] - plain.ahead[-1]) / 0.2)
        variances.append(plain.walk_variance)
    assert followed[0] < 0.25 < 0.5 < followed[1]
    assert variances[1] > 5 * variances[0]


def test_the_uncertainty_follows_the_last_weeks():
    calm, wild = make_levels(0, 0.03, 240), make_levels(0.1, 0.03, 60)
    assert follow(np.r_[calm, wild]).walk_variance > 5 * follow(np.r_[wild, wild[-1] + calm]).walk_variance


@pytest.mark.parametrize("recurs", [False, True])
def test_last_years_holidays_count_for_more_where_they_have_recurred(recurs):
    days = np.arange(2 * YEAR_DAYS)
    holidays = (days % 91 < 14) & (recurs | (days < YEAR_DAYS))
    levels = make_levels(0, 0.03, len(days)) - 0.4 * holidays
    last_year = recall_last_year(levels, first_day=19_000)
    assert last_year[YEAR_DAYS + 182 + 7] < -0.25
    assert (follow(levels, last_year[: len(days)]).last_year_share > 0.5) == recurs
