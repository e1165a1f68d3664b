import numpy as np
import pytest

from grader.judging.plots import plot_of

RNG = np.random.default_rng(1)
X, OTHER = RNG.uniform(2, 12, (2, 5000))
ONES = np.ones(5000)


def test_a_polynomial_is_two_curves_over_a_sample_of_the_real_rows():
    right = 3 + X - 0.1 * X**2
    plot = plot_of(np.c_[ONES, X, X**2], ("intercept", "ABV", "ABV squared"), X * 7, 2 * X, right)
    x = np.array(plot.x)
    assert (plot.style, plot.x_label, len(plot.points)) == ("line", "ABV", 200)
    assert (np.diff(x) > 0).all() and x[0] < 2.5 and x[-1] > 11.5
    assert plot.theirs == pytest.approx(2 * x)
    assert plot.right == pytest.approx(3 + x - 0.1 * x**2)
    assert all(y == pytest.approx(7 * x) for x, y in plot.points)


def test_a_one_hot_model_is_a_prediction_for_each_category_however_rare():
    month = np.array([1] * 50 + [3] * 4949 + [2])
    plot = plot_of(np.c_[ONES, month == 2, month == 3], ("intercept", "Feb", "Mar"), X, month * 2.0, -month)
    assert (plot.style, plot.categories) == ("categories", ("other", "Feb", "Mar"))
    assert (plot.theirs, plot.right) == ((2, 4, 6), (-1, -2, -3))


def test_several_features_are_not_drawn_as_a_line_over_one_of_them():
    right = X + OTHER
    plot = plot_of(np.c_[ONES, X, OTHER], None, right, right / 2, right)
    assert (plot.style, plot.x_label) == ("scatter", "the right prediction")
    assert plot.x == plot.right
    assert plot.theirs == pytest.approx(np.array(plot.x) / 2)


def test_a_model_that_is_only_an_intercept_is_one_category():
    plot = plot_of(ONES[:, None], None, X, ONES * 2, ONES * 7)
    assert (plot.theirs, plot.right) == ((2,), (7,))
