# %% Elo as a logistic curve, and a softmax through the log of its sum.
import numpy as np


def win_probability(a, b):
    return 1 / (1 + np.exp((b - a) * np.log(10) / 400))


def softmax(scores):
    return np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))


p_beats_master = win_probability(1000, 2200)
