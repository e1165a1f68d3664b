"""Solutions as instructors write them, with no thought of grading. FILE stands for the data's path."""

NUMPY = (
    "**Wine quality**",
    'import numpy as np\n\ndata = np.loadtxt(FILE, delimiter=";", skiprows=1)\nanswers = {}',
    "**Q1.** Fit quality on alcohol. Give both coefficients and the MSE.",
    """y = data[:, -1]
X = np.column_stack([np.ones(len(y)), data[:, 10]])
theta, residuals, rank, s = np.linalg.lstsq(X, y, rcond=None)
answers["Q1"] = [theta[0], theta[1], np.mean((X @ theta - y) ** 2)]""",
    "**Q2.** Fit on all features over the first half, and give the FVU of the second.",
    """half = len(data) // 2
X = np.column_stack([np.ones(len(data)), data[:, :-1]])
X_test, y_test = X[half:], y[half:]
X, y = X[:half], y[:half]
theta = np.linalg.lstsq(X, y, rcond=None)[0]
answers["Q2"] = theta
answers["Q3"] = np.mean((X_test @ theta - y_test) ** 2) / np.var(y_test)
answers["Q4"] = len(y_test)""",
    "print(answers)",
)

PANDAS = (
    """%matplotlib inline
import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_absolute_error, mean_squared_error
from sklearn.model_selection import train_test_split""",
    'df = pd.read_csv(FILE, sep=";")\ndf.head()',
    'df["quality"].hist()',
    """X, y = df.drop(columns="quality"), df["quality"]
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2)
model = LinearRegression().fit(X_train, y_train)
print(model.coef_, model.intercept_)""",
    """y_pred = model.predict(X_test)
mse_train = mean_squared_error(y_train, model.predict(X_train))
rmse_test = mean_squared_error(y_test, y_pred) ** 0.5
mae_test = mean_absolute_error(y_test, y_pred)
print(f"R2: {model.score(X_test, y_test):.3f}")""",
    'simple = LinearRegression()\nsimple.fit(df[["alcohol"]], df["quality"])\nslope = simple.coef_[0]',
)

CSV_MODULE = """import csv
import numpy

f = open(FILE)
reader = csv.DictReader(f, delimiter=";")
rows = [{key: float(text) for key, text in row.items()} for row in reader]
f.close()


def feature(row):
    return [1, row["alcohol"]]


def MSE(predictions, labels):
    \"\"\"The mean squared error.\"\"\"
    # Square first, then average.
    differences = [(a - b) ** 2 for a, b in zip(predictions, labels)]
    return sum(differences) / len(differences)


# Question 1: alcohol alone
X = [feature(row) for row in rows]
y = [row["quality"] for row in rows]
theta, residuals, rank, s = numpy.linalg.lstsq(X, y, rcond=None)
mse = MSE(numpy.array(X) @ theta, y)
print(theta, mse)

# Question 2: strong wines, with their sugar
limit = 11
strong = []
for i, row in enumerate(rows):
    if row["alcohol"] > limit:
        strong.append(row)
n_strong = len(strong)
X = [[1, row["alcohol"], row["residual sugar"]] for row in strong]
y = [row["quality"] for row in strong]
theta, residuals, rank, s = numpy.linalg.lstsq(X, y, rcond=None)
mse = MSE(numpy.array(X) @ theta, y)
print(n_strong, theta, mse)
"""

DESCENT = (
    'import numpy as np\nimport pandas as pd\n\nwine = pd.read_csv(FILE, sep=";")\nwine = wine.dropna()',
    """x = wine["alcohol"].to_numpy()
z = (x - x.mean()) / x.std()
t = np.log(wine["quality"].to_numpy())
A = np.c_[np.ones(len(z)), z]
rate, w = 0.1, np.zeros(2)
for step in range(70):
    gradient = A.T @ (A @ w - t) / len(t)
    w = w - rate * gradient
final_mse = np.mean((A @ w - t) ** 2)""",
    "curve = np.polyfit(x, t, 2)\nbest = 'alcohol'",
)
