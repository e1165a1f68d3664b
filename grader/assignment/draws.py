"""New values for a target column."""

import numpy as np
from numpy.typing import NDArray

from grader.assignment.target import Target


def redraw(target: Target, seed: int, attempt: int) -> NDArray[np.intp]:
    """A new level for each row: the mean moves, every slope shrinks, and the noise grows.

    New noise alone would leave the FVU almost where it was, and a shuffle would erase every slope.
    """
    rng = np.random.default_rng([seed, attempt])
    levels = target.levels
    values = levels[target.codes]
    mean, spread = values.mean(), values.std()
    # An attempt is refused mostly for a sign that it flipped, so later ones are gentler.
    strength = max(0.7**attempt, 0.25)
    gain = 1 - strength * rng.uniform(0.12, 0.28)
    noise = strength * rng.uniform(0.25, 0.45) * spread
    # Towards the side with more room, where the range cuts less off.
    shift = np.copysign(strength * rng.uniform(0.25, 0.45) * spread, levels[0] + levels[-1] - 2 * mean)
    signal = mean + shift + gain * (values - mean)
    return _round_at_random(signal + noise * rng.standard_normal(len(values)), levels, rng)


def _round_at_random(
    values: NDArray[np.float64], levels: NDArray[np.float64], rng: np.random.Generator
) -> NDArray[np.intp]:
    """One of the two neighbouring levels, the nearer more often, so that rounding adds no bias."""
    places = np.interp(values, levels, np.arange(len(levels)))
    return np.floor(places).astype(np.intp) + (rng.random(len(values)) < places % 1)
