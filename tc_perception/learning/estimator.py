"""scikit-learn's estimator interface, which here needs no scikit-learn until that calls it."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from typing import Any, TypeVar

import numpy as np

from tc_perception.errors import LearningError

Self = TypeVar("Self", bound="Classifier")


class Classifier(ABC):
    """For `clone`, `cross_val_score` and `Pipeline`. A constructor only stores its arguments."""

    _estimator_type = "classifier"

    @abstractmethod
    def predict(self, X: Any) -> np.ndarray: ...

    def score(self, X: Any, y: Any) -> float:
        """The accuracy of `predict`."""
        return float(np.mean(self.predict(X) == np.asarray(y)))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self: Self, **params: Any) -> Self:
        if unknown := params.keys() - self.get_params().keys():
            raise LearningError(f"{type(self).__name__} has no parameter {min(unknown)!r}.")
        vars(self).update(params)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(allow_nan=True),
        )
