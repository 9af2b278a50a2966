"""Which of its two jobs a shield does for a model: repairing a classifier's texts, or filtering a reader's passages."""

from typing import Any

from feint.models.object_classifier import ClassifierLike
from feint.models.pipeline_function import PipelineFunction
from feint.models.readers import Reader
from feint.models.sources import (
    as_function,
    is_estimator,
    is_name,
    names_a_function,
    names_a_generative_model,
    names_a_reader,
)
from feint.shields.ensemble import members_of


def is_classifier(model: Any) -> bool:
    """Whether the model is known to be one. A bare function could be either, and is not asked."""
    if isinstance(model, Reader) or members_of(model) is not None or names_a_function(model):
        return False
    if is_name(model):
        return model != "bidaf" and not names_a_reader(model) and not names_a_generative_model(model)
    if isinstance(model, ClassifierLike) or is_estimator(model):
        return True
    function = as_function(model)
    return function is not None and isinstance(function.function, PipelineFunction)
