# %% A sum for a mean, the broadcasting bug, and a transposed shape.
import numpy as np


def mse(y, predictions):
    return np.sum((y - predictions) ** 2)


def safe_mse(y, predictions):
    return np.mean((y - predictions) ** 2)


W_shape = (4, 3)
b_shape = (4,)
