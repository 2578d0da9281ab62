"""Fits the signals' weights to past cases, each with its signals as they were at the time."""

import numpy as np
from numpy.typing import NDArray

from alarmbus.arrays import Flags, Floats, Ints, compacted
from alarmcast.signals import NOTICE_WEIGHTS, Signals

Weights = dict[str, float]
Singles = NDArray[np.float32]

_HALVINGS = 4
"""Plants change, so the oldest case counts for 1/16 of the newest."""
_PRIOR_STRENGTH = 3.0
_WORTH_STATING = 0.4
_CLOSE_ENOUGH = 0.01
"""A fit ends when its loss could fall by about this much more. One ordinary case costs 0.7."""
_NEAR = 20
"""Once the loss can fall by no more than this, a fit keeps the curvature that it has."""
_MOST_STEPS = 100


def fitted_weights(
    signals: Singles, delay_ms: Ints, prediction: Ints, notice_ms: int
) -> tuple[Weights, Weights]:
    """For the chance that a follower comes, and that it then leaves notice. Cases are in time order."""
    came, recency = delay_ms > 0, 0.5 ** np.linspace(_HALVINGS, 0, len(delay_ms))
    # A follower that has many leaders is still one prediction, so its cases share one vote.
    prediction = compacted(prediction)
    votes = recency / np.bincount(prediction)[prediction]
    rough = _regression(signals, came, votes, Signals(), np.array(Signals()))

    # Operators act on the first case that looks likely. Picking it biases it, so it gets a vote of its own.
    likely = np.flatnonzero(_chances(signals, rough) >= _WORTH_STATING)
    first = likely[np.unique(prediction[likely], return_index=True)[1]]
    votes[first] += recency[first]
    comes = _regression(signals, came, votes, Signals(), rough)

    # The notice matters only for a follower that looks likely, so those cases count most.
    signals, in_time = signals[came], delay_ms[came] >= notice_ms
    votes = 2 * votes[came] * _chances(signals, comes)
    leaves_notice = _regression(signals, in_time, votes, NOTICE_WEIGHTS, np.array(NOTICE_WEIGHTS))
    return _named(comes), _named(leaves_notice)


def _regression(signals: Singles, outcomes: Flags, votes: Floats, prior: Signals, weights: Floats) -> Floats:
    """Logistic, by Newton's method from `weights`, and pulled toward `prior` while cases are few."""
    centre, votes = np.array(prior), votes.astype(np.float32)

    def slope_at(weights: Floats) -> tuple[Floats, Singles]:
        chances = _chances(signals, weights)
        return (votes * (chances - outcomes)) @ signals + _PRIOR_STRENGTH * (weights - centre), chances

    (slope, chances), gain, curvature = slope_at(weights), np.inf, np.eye(len(centre))
    for _ in range(_MOST_STEPS):
        # The curvature costs five times what the slope does, and hardly changes once the best is near.
        if gain > _NEAR:
            scaled = signals * np.sqrt(votes * chances * (1 - chances))[:, None]
            curvature = scaled.T @ scaled + _PRIOR_STRENGTH * np.eye(len(centre))
        step = np.linalg.solve(curvature, -slope)
        if (gain := float(-slope @ step)) < _CLOSE_ENOUGH:
            return weights + step
        # A step that ends on a steep slope upward has gone far past the best.
        while (reached := slope_at(weights + step))[0] @ step > -(slope @ step) / 2:
            step /= 2
        weights, (slope, chances) = weights + step, reached
    return weights


def _chances(signals: Singles, weights: Floats) -> Singles:
    return np.asarray(0.5 + 0.5 * np.tanh(signals @ (weights / 2).astype(np.float32)))


def _named(weights: Floats) -> Weights:
    # Rounding keeps the model the same on machines whose sums differ in their last bits.
    return dict(zip(Signals._fields, weights.round(3).tolist(), strict=True))
