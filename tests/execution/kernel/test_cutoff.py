"""Each design is exact, so the right coefficients are the ones that made the target."""

import numpy as np
import pytest

FIT = """
import numpy as np
from sklearn.linear_model import LinearRegression
rng = np.random.default_rng(0)
age, abv, month = rng.uniform(6e8, 2.5e9, 10_000), rng.uniform(0, 58, 10_000), rng.integers(0, 3, 10_000)
X = np.column_stack({columns})
y = X @ np.array({theta})
apart = LinearRegression().fit(X[:, 1:], y)
both = LinearRegression().fit(X, y)
fits = np.array([
    LinearRegression(fit_intercept=False).fit(X, y).coef_,
    [apart.intercept_, *apart.coef_],
    [both.intercept_ + both.coef_[0], *both.coef_[1:]],
])
"""


@pytest.mark.parametrize(
    ("columns", "theta"),
    [
        ("[age**0, age]", [4.09, -1.586e-10]),
        ("[age**0, age, age**2]", [4.0, -1e-10, 3e-20]),
        ("[abv**k for k in range(6)]", [3.0, 0.2, -1e-2, 3e-4, -4e-6, 2e-8]),
        ("[abv**k for k in range(9)]", [30.0**-k for k in range(9)]),
    ],
)
def test_the_right_features_give_the_right_fit(answers, columns, theta):
    fits = answers(FIT.format(columns=columns, theta=theta), watch="fits")["fits"].numpy()
    np.testing.assert_allclose(fits, [theta] * 3, rtol=1e-4)


def test_a_redundant_design_still_gets_the_smallest_solution(answers):
    code = FIT.format(columns="[month**0, month == 0, month == 1, month == 2]", theta=[3.0, 0, 1, 2])
    fits = answers(code, watch="fits")["fits"].numpy()
    np.testing.assert_allclose(fits, [[3, 0, 1, 2], [4, -1, 0, 1], [4, -1, 0, 1]], atol=1e-9)
