"""Fitting a scikit-learn model again, which is most of the time that `fix` and `refit` take."""

import copy
import random
from typing import Any

import numpy as np

from feint.data.examples import Dataset
from feint.data.splits import sample
from feint.models.protocols import Refittable
from feint.training.splits import gold_of, learnable
from feint.user_code import seeded_globally

SAME_FIT = 0.05  # Two fits to the same rows give logits that differ by no more than this share of their spread.
COMPARED_ROWS = 256
FINEST_TOLERANCE = 1e-4  # Single precision cannot meet a finer one.


def refitted_to(model: Refittable, data: Dataset, seed: int = 0, exactly: bool = False) -> Refittable:
    """The model, fitted to these rows. Unless that is done `exactly`, a quicker solver may seek the same optimum."""
    from sklearn.base import clone

    data, fitted = learnable(data, model), copy.copy(model)
    design: Any = getattr(model, "design", None)
    quicker = {} if exactly else _quicker_settings(model)
    if quicker:
        fitted.design = clone(design).set_params(**quicker)  # type: ignore[attr-defined]
    inputs: Any = data.inputs  # A pipeline may read pairs.
    with seeded_globally(random.Random(seed)):
        result: Any = fitted.refitted(inputs, gold_of(model, data))
    if quicker:
        result.estimator.set_params(**{name: design.get_params()[name] for name in quicker})
        # In any other layout or precision, each prediction would first copy the weights.
        result.estimator[-1].coef_ = np.asfortranarray(result.estimator[-1].coef_, np.float64)
    return result


def _quicker_settings(model: Any) -> dict[str, Any]:
    """L-BFGS goes through the weights of every class dozens of times a step. Newton's method is several times faster.

    A regression that stopped before it converged keeps its solver, since another would give another model.
    """
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import Pipeline

    if type(getattr(model, "estimator", None)) is not Pipeline or len(model.labels) <= 2:
        return {}
    name, last = model.estimator.steps[-1]
    if type(last) is not LogisticRegression or last.solver != "lbfgs" or last.tol < FINEST_TOLERANCE:
        return {}
    if max(getattr(last, "n_iter_", [last.max_iter])) >= last.max_iter:
        return {}
    doubles = [key for key, value in model.design.get_params().items() if value is np.float64]
    return {f"{name}__solver": "newton-cg"} | dict.fromkeys(doubles, np.float32)


def came_from(model: Refittable, data: Dataset) -> bool:
    """Whether fitting to these rows gives the model again. Only then is a refit on some of them a fair baseline."""
    inputs = sample(data.inputs, COMPARED_ROWS, 0)
    old = model.logits(inputs)
    for exactly in (False, True) if _quicker_settings(model) else (True,):
        again = refitted_to(model, data, exactly=exactly).logits(inputs)
        if (distance := abs(old - again).mean()) <= SAME_FIT * old.std():
            return True
    # A forest differs as much from itself, when it is fitted to the same rows in another order.
    third = refitted_to(model, data.having(reversed(data.examples)), 1, exactly=True).logits(inputs)
    return bool(distance <= 1.25 * abs(again - third).mean())
