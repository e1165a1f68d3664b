"""Least squares for scikit-learn's `LinearRegression`, without the cut-off that it gained in 1.9.

That version drops singular values under 1e-6 of the largest, which on [1, age in seconds] drops the
intercept. The earlier cut-off is at round-off.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# What centring leaves of a constant column.
_ROUND_OFF = 1e-14


class EarlierCutoff:
    """Stands in for `scipy.linalg` in the one module of scikit-learn that defines `LinearRegression`."""

    def __init__(self, linalg: Any) -> None:
        self._linalg = linalg

    def __getattr__(self, name: str) -> Any:
        return getattr(self._linalg, name)

    def lstsq(self, X: NDArray[Any], y: NDArray[Any], **_: Any) -> tuple[Any, Any, int, Any]:
        dtype = np.result_type(X, y)
        cutoff = max(max(X.shape) * np.finfo(float).eps, 8 * np.finfo(X.dtype).eps)
        X, y = np.asarray(X, float), np.asarray(y, float)
        coefficients, residues, rank, singular = self._linalg.lstsq(X, y, cond=cutoff)
        if rank < min(X.shape):
            # Powers of a feature can differ in size by more than any cut-off allows, and still be
            # independent. A design that is really redundant keeps the minimum-norm solution above.
            sizes = np.abs(X).max(axis=0)
            sizes[sizes < _ROUND_OFF] = np.inf
            scaled, _residues, scaled_rank, _singular = self._linalg.lstsq(X / sizes, y, cond=cutoff)
            if scaled_rank > rank:
                coefficients, rank = (scaled.T / sizes).T, scaled_rank
        return coefficients.astype(dtype), residues, rank, singular.astype(dtype)
