# %% Loops for the metrics, and the exact solution in place of an optimiser.
import numpy as np


def mae(y, predictions):
    return sum(abs(a - b) for a, b in zip(y, predictions, strict=True)) / len(y)


commutes = np.loadtxt("commutes.csv", delimiter=",", skiprows=1)
design = np.column_stack([np.ones(len(commutes)), commutes[:, :3]])
best_parameters = np.linalg.lstsq(design, commutes[:, 3])[0]
best_loss = np.mean((design @ best_parameters - commutes[:, 3]) ** 2)
