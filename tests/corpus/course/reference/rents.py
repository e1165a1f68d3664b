# %%
import numpy as np

area, rent = np.loadtxt("flats.csv", delimiter=",", skiprows=1, unpack=True)
answers = {}

# %%
# BEGIN SOLUTION
X = np.column_stack([np.ones(len(area)), area])
X_train, y_train, X_test, y_test = X[:150], rent[:150], X[150:], rent[150:]
theta = np.linalg.lstsq(X_train, y_train)[0]
errors = y_test - X_test @ theta
mse = np.mean(errors**2)
answers["Q1"] = [*theta, mse]
answers["Q2"] = [np.sqrt(mse), np.mean(np.abs(errors)), np.sum(errors**2), 1 - mse / np.var(y_test)]
# END SOLUTION
