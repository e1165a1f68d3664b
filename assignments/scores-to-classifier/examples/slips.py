# %% A softmax that overflows, and batches that are never shuffled.
import numpy as np


def softmax(scores):
    return np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)


def batches(X, labels, batch_size):
    return [(X[i : i + batch_size], labels[i : i + batch_size]) for i in range(0, len(X), batch_size)]
