# %%
import numpy as np

with open("beer_50000.json", encoding="utf-8") as file:
    data = [eval(line) for line in file]

# %% The right fit, then the RMSE for the MSE, R² for the FVU, and a column too many.
abv = np.array([d["beer/ABV"] for d in data])
y = np.array([d["review/overall"] for d in data])
theta_abv = np.polyfit(abv, y, 1)[::-1]
errors = y - theta_abv[0] - theta_abv[1] * abv
mse_abv = np.sqrt(np.mean(errors**2))
fvu_abv = 1 - np.mean(errors**2) / np.var(y)
month_onehot_dim = 12
