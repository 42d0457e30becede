"""The queue against a simulation that shares no code with it."""

import itertools

import numpy as np
import pytest
from bikecast.planning.moves import WORTH_MOVING, choose_moves, choose_targets, find_ranges
from bikecast.planning.queue import expect_losses
from bikecast.planning.stock import follow_stock

DAYS = 20_000


def make_stations(seed, stations=5, hours=6):
    random = np.random.default_rng(seed)
    size = random.choice([0.2, 3, 25], stations)
    departures, arrivals = size * random.gamma(1, 1, (2, hours, stations))
    return departures, arrivals, random.integers(1, 40, stations)


def simulate_losses(departures, arrivals, capacity, bikes):
    """One station's lost rides on many days, netted by the quarter hour."""
    random, stock, lost = np.random.default_rng(0), np.full(DAYS, bikes), np.zeros(DAYS)
    for leaving, coming in zip(departures.repeat(4) / 4, arrivals.repeat(4) / 4, strict=True):
        stock = stock + random.poisson(coming, DAYS) - random.poisson(leaving, DAYS)
        lost += np.maximum(-stock, 0) + np.maximum(stock - capacity, 0)
        stock = np.minimum(np.maximum(stock, 0), capacity)
    return lost


def simulate_stocks(departures, arrivals, capacity, bikes):
    """One station's stock at the end of each hour on many days, from two clocks that ring at random."""
    random, stock, stocks = np.random.default_rng(0), np.full(DAYS, bikes), []
    for leaving, coming in zip(departures, arrivals, strict=True):
        time, going = np.zeros(DAYS), np.arange(DAYS)
        while len(going):
            leaves, comes = (random.exponential(1 / rate, len(going)) for rate in (leaving, coming))
            time[going] += np.minimum(leaves, comes)
            stock[going] = np.clip(stock[going] + np.sign(leaves - comes) * (time[going] < 1), 0, capacity)
            going = going[time[going] < 1]
        stocks.append(stock.copy())
    return np.array(stocks)


@pytest.mark.parametrize("seed", range(3))
def test_losses_stock_and_chances_agree_with_a_simulation(seed):
    departures, arrivals, capacity = make_stations(seed)
    bikes = np.random.default_rng(seed).integers(0, capacity + 1)
    losses = expect_losses(departures, arrivals, capacity)
    median, empty, full = follow_stock(departures, arrivals, capacity, bikes)
    for place, room in enumerate(capacity):
        station = departures[:, place], arrivals[:, place], room, bikes[place]
        lost, stocks = simulate_losses(*station), simulate_stocks(*station)
        assert losses[place, bikes[place]] == pytest.approx(lost.mean(), abs=4 * lost.std() / DAYS**0.5 + 1e-3)
        assert empty[:, place] == pytest.approx((stocks == 0).mean(axis=1), abs=0.015)
        assert full[:, place] == pytest.approx((stocks == room).mean(axis=1), abs=0.015)
        assert ((stocks <= median[:, place, None]).mean(axis=1) > 0.485).all()
        assert ((stocks >= median[:, place, None]).mean(axis=1) > 0.485).all()


@pytest.mark.parametrize("seed", range(10))
def test_the_loss_is_convex_and_the_range_holds_the_target(seed):
    departures, arrivals, capacity = make_stations(seed, stations=30)
    losses = expect_losses(departures, arrivals, capacity)
    assert all((np.diff(own[: room + 1], 2) > -1e-6).all() for own, room in zip(losses, capacity, strict=True))
    target, (low, high) = choose_targets(losses, capacity), find_ranges(losses, losses.min(axis=1))
    assert ((low <= target) & (target <= high) & (high <= capacity)).all()


@pytest.mark.parametrize("seed", range(10))
def test_no_other_moves_save_more(seed):
    departures, arrivals, capacity = make_stations(seed, stations=3)
    capacity = capacity % 9 + 1
    losses, bikes = expect_losses(departures, arrivals, capacity), np.random.default_rng(seed).integers(0, capacity + 1)

    def cost(stocks):
        return losses[range(3), stocks].sum() + WORTH_MOVING * np.abs(stocks - bikes).sum() / 2

    moves = choose_moves(losses, bikes)
    others = [np.array(each) for each in itertools.product(*map(range, capacity + 1)) if sum(each) == bikes.sum()]
    assert moves.sum() == 0
    assert cost(bikes + moves) == pytest.approx(min(map(cost, others)))
