"""Which class judges each `kind`. A written answer has none: a person does."""

from grader.judging.kinds.base import Kind
from grader.judging.kinds.coefficients import Coefficients
from grader.judging.kinds.fits import Fit
from grader.judging.kinds.functions import Function
from grader.judging.kinds.measures import MEASURES
from grader.judging.kinds.metrics import Loss, Metric
from grader.judging.kinds.plain import Choice, Count, OneHotDimension, Plain, Shape

KINDS: dict[str, Kind] = {
    "value": Plain(),
    "choice": Choice(),
    "count": Count(),
    "shape": Shape(),
    "onehot_dim": OneHotDimension(),
    "coefficients": Coefficients(),
    "fit": Fit(),
    **dict.fromkeys(MEASURES, Metric()),
    "loss": Loss(),
    "function": Function(),
}
