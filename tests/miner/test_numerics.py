"""The miner's own arithmetic, against SciPy's and against dense matrices."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.sparse import coo_array, csgraph
from scipy.special import expit, log_expit

from alarmbus.arrays import components
from alarmcast.signals import Signals
from miner.products import Cells, meetings, overlaps
from miner.weights import _PRIOR_STRENGTH, _regression

SEEDS = range(10)


def cells_of(dense):
    return Cells(np.append(0, np.cumsum(dense.sum(axis=1))), dense.nonzero()[1].copy())


@pytest.mark.parametrize("seed", SEEDS)
def test_meetings_are_the_large_cells_of_the_product(seed, monkeypatch):
    monkeypatch.setattr("miner.products.PAIRS_AT_ONCE", 7)
    chance = np.random.default_rng(seed)
    dense = chance.random((30, 80)) < chance.random((30, 1)) / 2
    alarms, first_partners = chance.permutation(30)[:25], chance.integers(10, size=25)
    shared = dense.astype(int) @ dense.T
    expected = [
        (alarm, other, shared[alarm, other])
        for place, alarm in enumerate(alarms)
        for other in alarms[first_partners[place] : place]
        if shared[alarm, other] >= 3
    ]
    found = [
        tuple(pair) for batch in meetings(cells_of(dense), alarms, first_partners, 3) for pair in batch.T
    ]
    assert expected
    assert sorted(found) == sorted(expected)


@pytest.mark.parametrize("seed", SEEDS)
def test_overlaps_are_cells_of_the_weighted_product(seed):
    chance = np.random.default_rng(seed)
    left, right = chance.random((2, 8, 50)) < 0.3
    values, (a, b) = chance.random(left.shape), chance.integers(8, size=(2, 40))
    found = overlaps(cells_of(left), values[left], cells_of(right), a, b)
    assert found == pytest.approx(((values * left) @ right.T)[a, b])


@pytest.mark.parametrize("seed", SEEDS)
def test_components_are_those_of_scipy(seed):
    a, b = np.random.default_rng(seed).integers(200, size=(2, 25 * seed))
    labels = csgraph.connected_components(coo_array((np.ones(len(a)), (a, b)), shape=(200, 200)))[1]
    assert components(a, b, 200).tolist() == np.unique(labels, return_index=True)[1][labels].tolist()


@pytest.mark.parametrize("cases", [0, 3, 5000])
@pytest.mark.parametrize("truth", ["noisy", "separable", "always"])
@pytest.mark.parametrize("start", [0, 5])
def test_the_regression_finds_the_least_loss(cases, truth, start):
    chance, prior = np.random.default_rng(cases), np.array(Signals())
    signals = (chance.normal(size=(cases, len(prior))) + 2 * chance.normal(size=(cases, 1))).astype(
        np.float32
    )
    signals[:, 0], votes = 1, chance.random(cases)
    bar = {"noisy": chance.random(cases), "separable": 0.5, "always": -1}[truth]
    outcomes = expit(signals @ chance.normal(size=len(prior))) > bar

    def loss(weights):
        fit = votes @ log_expit(np.where(outcomes, 1, -1) * (signals @ weights))
        return _PRIOR_STRENGTH / 2 * ((weights - prior) ** 2).sum() - fit

    found = _regression(signals, outcomes, votes, Signals(), prior + start)
    assert loss(found) <= minimize(loss, found).fun + 0.05
