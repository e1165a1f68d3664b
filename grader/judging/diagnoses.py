"""Every mistake that has a name: the share of the points that it earns by default, and what it teaches."""

# One line for each diagnosis keeps the table readable as a table.
# ruff: noqa: E501

from dataclasses import dataclass
from typing import NamedTuple


class Diagnosis(NamedTuple):
    credit: float
    feedback: str


@dataclass(frozen=True)
class Finding:
    """What there is to say about one answer, before points come into it."""

    diagnosis: str | None = None
    detail: str = ""
    """Follows the diagnosis's own sentence."""
    right: bool = False
    credit: float | None = None
    """An author's own, for a mistake that is not in the table."""
    forfeit: bool = False
    """Earns nothing whatever the diagnosis, because it could have been had by guessing or pasting."""
    review: bool = False
    blank: bool = False


RIGHT = Finding(right=True)

_TABLE: dict[str, tuple[float, str]] = {
    # Any answer
    "wrong_type": (0, "This is not the kind of value that the question asks for."),
    "wrong_shape": (0, "This does not have the shape that the question asks for."),
    "not_finite": (0, "This holds NaN or infinity. Look for missing values or a division by zero."),
    "rounded_too_coarsely": (0.5, "This is rounded too far to check. Keep at least three significant digits."),
    "pasted": (0, "This fits the handout's data, but grading uses other values of the target. Compute the answer in the notebook instead of typing it in."),
    "other_answer": (0, "This is the answer to another question. Is a variable left over from there?"),
    "overwritten": (0.75, "You had the right value, but a later cell replaced it. Give later results names of their own."),
    "misnamed": (0.75, "The name is not the one that the question asks for."),
    "carried_error": (1, "This follows correctly from your earlier answer, whose mistake is not charged again."),
    "wrong_rows": (0.5, "This uses rows that should have been left out. Check each condition on which rows to keep."),
    "whole_result": (0.75, "The right answer is only the first part of this. A routine such as `lstsq` returns several things: take `[0]`."),
    "wrong_choice": (0, "This is not the right choice."),
    # Coefficients
    "wrong_order": (0.75, "These are the right coefficients in another order. Each belongs to one column of the design, in the order that the question gives."),
    "no_intercept": (0.25, "This model has no intercept, which forces it through the origin. Add a column of ones."),
    "intercept_left_out": (0.5, "The slopes are right, but the intercept is missing. scikit-learn keeps it apart from `coef_`, in `intercept_`."),
    "other_units": (0.75, "This is the right fit with a feature in other units. Rescaling a feature rescales its coefficient, so convert back."),
    "standardised": (0.75, "These coefficients are for centred or standardised features. Convert them back, or fit the features as they are."),
    "flipped_coding": (0.75, "A 0/1 feature is coded the other way round, which flips its sign and moves the intercept."),
    "integer_overflow": (0.5, "XᵀX overflowed: NumPy's integers wrap around without a warning. Make the design an array of floats."),
    "pinv_cutoff": (0.5, "The features' scales differ so much that the solver took a real direction for round-off and dropped it, as `pinv(X.T @ X)` does. Solve from X itself, or rescale the features."),
    "ridge_penalty": (0.5, "These coefficients are shrunk by a ridge penalty. The question asks for plain least squares."),
    # A student's own design matrix
    "redundant_onehot": (0.5, "The predictions are right, but a column is a combination of the others, so the coefficients are not unique. Beside an intercept, drop one category of each one-hot."),
    "singular_design": (0.25, "A column is a combination of the others, so XᵀX has no inverse and the coefficients are not a least-squares fit. Beside an intercept, drop one category of each one-hot."),
    "intercept_not_in_matrix": (0.75, "The model is right, but the matrix lacks the column of ones that its first coefficient belongs to."),
    "missing_columns": (0, "Your matrix cannot express the whole model: a feature is missing, or categories share a column."),
    "extra_columns": (0, "Your matrix has features that the model should not use."),
    "answer_in_matrix": (0, "Your matrix holds the target or the fitted values. Build it from the features alone."),
    "not_least_squares": (0, "Your matrix is right, but the coefficients are not the least-squares fit for it."),
    "k_columns": (0.5, "That is one column for each category. Beside an intercept one of them is redundant, since the others determine it."),
    # Metrics
    "rmse_for_mse": (0.5, "This is the square root of the MSE."),
    "sse_for_mse": (0.5, "This is the sum of the squared errors. Divide by the number of rows to get their mean."),
    "mae_for_mse": (0.25, "This is the mean absolute error. The MSE squares each error."),
    "half_mse": (0.5, "This is half of the MSE. The ½ that tidies a gradient is no part of it."),
    "degrees_of_freedom": (0.75, "This divides by the degrees of freedom. A mean divides by the number of rows."),
    "mse_for_rmse": (0.5, "This is the MSE. Take its square root."),
    "mae_for_rmse": (0.25, "This is the mean absolute error. Square, then average, and only then take the root."),
    "mse_for_mae": (0.25, "This is the mean squared error. The MAE takes each error's absolute value."),
    "rmse_for_mae": (0.25, "This is the root of the mean squared error. The MAE takes each error's absolute value."),
    "sum_for_mae": (0.5, "This is the sum of the absolute errors. Divide by the number of rows."),
    "mse_for_sse": (0.5, "This is the mean of the squared errors. The question asks for their sum."),
    "r2_for_fvu": (0.5, "This is R², the share of the variance that is explained. The FVU is the share that is not."),
    "fvu_for_r2": (0.5, "This is the FVU, the share of the variance that is not explained. R² is the share that is."),
    "divided_by_std": (0.5, "This divides by the standard deviation. The MSE is in squared units, so divide by the variance."),
    "sse_over_variance": (0.5, "This divides a sum of squares by a mean of squares. Use sums for both, or means for both."),
    "negated_loglik": (0.5, "This is the negative log-likelihood. Check the sign."),
    "mean_loglik": (0.5, "This is the log-likelihood for each row. The question asks for the sum."),
    "training_error": (0.25, "This scores the rows that the model was fitted to. Score the held-out rows."),
    "broadcasting": (0.25, "An array of shape (n,) met one of shape (n, 1), and broadcasting paired every row with every other. Give both the same shape first."),
    "above_optimum": (0, "A lower loss is possible. An optimiser can report success before it gets there, so check that the loss has stopped falling."),
    "below_optimum": (0, "No model of this kind has so low a loss. Check how the loss is computed, and on which rows."),
    # Functions
    "function_failed": (0, "Your function did not finish when it was called."),
    "numerically_unstable": (0.5, "Your function is right on some inputs, but overflows or gives NaN on others. Rearrange it so that no step gets too large, or takes the log of zero."),
    "rows_lost": (0.25, "The batches must hold every row exactly once, those of a last, shorter batch too."),
    "pairs_broken": (0.25, "Rows have parted from their targets. Shuffle one list of indices and use it for every array."),
    "wrong_batch_size": (0.5, "Every batch but the last should have the size that was asked for."),
    "not_shuffled": (0.5, "The rows are not shuffled. Put them in a random order before cutting them into batches."),
    "not_random": (0, "Weights that start equal get equal gradients and stay equal. Draw each one at random."),
    "wrong_constant": (0.5, "A parameter that should start at a fixed value, such as a bias, does not."),
    "wrong_spread": (0.5, "The random weights do not have the mean and spread that the question asks for."),
}  # fmt: skip

DIAGNOSES = {name: Diagnosis(*row) for name, row in _TABLE.items()}
