"""The libraries that students use: adjusted, seeded, and imported ahead of time."""

import io
import random
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import numpy.random

from grader.execution.kernel.cutoff import EarlierCutoff
from grader.execution.kernel.importing import after_import, around_import

SEED = 0

_PRELOADED = (
    "csv", "dataclasses", "decimal", "fractions", "statistics", "numpy.linalg", "numpy.polynomial",
    "scipy.linalg", "scipy.optimize", "scipy.sparse", "scipy.special", "scipy.stats", "pandas",
    "sklearn.linear_model", "sklearn.metrics", "sklearn.model_selection", "sklearn.pipeline",
    "sklearn.preprocessing", "matplotlib.pyplot",
)  # fmt: skip
_INLINE = "module://matplotlib_inline.backend_inline"
_entropy = random.Random(SEED)


def adjust() -> None:
    # An unseeded `default_rng()` asks this function for its seed.
    numpy.random.bit_generator.randbits = _entropy.getrandbits  # type: ignore[attr-defined]
    around_import({*_PRELOADED, *(name.partition(".")[0] for name in _PRELOADED)}, _seeds_kept)
    after_import("sklearn.linear_model._base", _restore_cutoff)
    after_import("matplotlib.pyplot", _keep_inline)


def seed() -> None:
    random.seed(SEED)
    numpy.random.seed(SEED)
    _entropy.seed(SEED)


def preload(formatter: Any) -> None:
    """Import the libraries, and draw, format and fit once, since each imports more when first done."""
    for name in _PRELOADED:
        import_module(name)
    pyplot, pandas = import_module("matplotlib.pyplot"), import_module("pandas")
    figure, axes = pyplot.subplots()
    axes.plot([0, 1], label="line")
    axes.scatter([0], [1])
    axes.set(title="Title", xlabel="x")
    axes.legend()
    formatter.format(figure)
    pyplot.close(figure)
    import_module("matplotlib_inline.backend_inline").flush_figures()
    formatter.format(pandas.read_csv(io.StringIO("a,b\n1.5,x\n")).describe())
    import_module("sklearn.linear_model").LinearRegression().fit([[0], [1]], [0, 1]).score([[0], [1]], [0, 1])


@contextmanager
def _seeds_kept(_module: Any) -> Iterator[None]:
    """Importing SciPy draws random numbers, which a kernel that finds it preloaded would not have drawn."""
    plain, entropy, arrays = random.getstate(), _entropy.getstate(), numpy.random.get_state()
    yield
    random.setstate(plain)
    _entropy.setstate(entropy)
    numpy.random.set_state(arrays)


def _restore_cutoff(module: Any) -> None:
    module.linalg = EarlierCutoff(module.linalg)


def _keep_inline(pyplot: Any) -> None:
    """`matplotlib.use("TkAgg")` would fail without a screen."""
    switch = pyplot.switch_backend
    pyplot.switch_backend = lambda newbackend: switch(_INLINE)
