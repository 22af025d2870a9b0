"""The fit of one response: its models in the table's own terms, and where they cannot be trusted."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from activereg.arrays import Array
from activereg.designs.design import Design
from activereg.fitting.model import Model
from activereg.saving import Saved
from activereg.spaces.matrix import as_floats
from activereg.spaces.pool import Pool
from activereg.tables.campaign import Campaign, best_of
from activereg.tables.labels import Response
from activereg.tables.predictions import ResponseModel

SKETCH = 200  # directions, which give a standard error to about 5%


class ResponseFit:
    """The fit of one response. Its models take a row of the columns that `coefficients` names.

    `model` is the stated linear model.
    """

    def __init__(self, campaign: Campaign, response: Response) -> None:
        self.campaign, self.response = campaign, response
        self._linear = campaign.fitted(response)
        self.design, self.model = self._linear.design, self._restated(self._linear)

    @cached_property
    def best(self) -> Model:
        """The model behind `prediction`: the flexible one if the loss is squared, and otherwise `model`."""
        return self.model if self._best is self._linear else self._restated(self._best, self.model)

    @property
    def coefficients(self) -> pd.Series:
        """The stated model's coefficients by name, in the table's own units."""
        return pd.Series(self.model.coef, self.campaign.features.names)

    @cached_property
    def saved(self) -> ResponseModel:
        """What predicts the response in any table."""
        name, scale = self.response.name, self.response.scale
        return ResponseModel(name, self._best, scale, self._undetermined(), self._covariance_root())

    @cached_property
    def _best(self) -> Model:
        return best_of(self._linear)

    def _restated(self, model: Model, linear: Model | None = None) -> Model:
        """Return a model that takes the named powers, where it was fitted to Chebyshev polynomials."""
        if not self.campaign.features.has_products:
            return model
        pool = _NamedPool(self.campaign.pool, self.campaign.features.to_named)
        fields = {name: vars(model)[name] for name in vars(model).keys() - {"function", "coef", "summaries"}}
        fields |= {"design": Design.from_history(pool, model.history), "linear_model": linear}
        return Model.restored(fields)

    def _covariance_root(self) -> Any:
        """For a logistic fit, return a root of its covariance as a function, sketched if it is wide."""
        if self._linear.loss != "logistic":
            return None
        variances, directions = np.linalg.eigh(self._linear.solutions[0].covariance)
        root = directions * np.sqrt(np.maximum(variances, 0))
        if len(root) > SKETCH:
            root = root @ np.random.default_rng(0).normal(0, SKETCH**-0.5, (len(root), SKETCH))
        return self.campaign.pool.function(root)

    def _undetermined(self) -> Any:
        """Return a function that only the labels of lost runs could have told from 0, if there is one."""
        design, pool = self.design, self.campaign.pool
        if not len(design.excluded) or not design.has_lost_rank:
            return None
        _, directions = np.linalg.eigh((design.basis.T * design.weights) @ design.basis)
        unseen = directions[:, : pool.rank - design.rank]
        return pool.function(unseen @ np.random.default_rng(0).uniform(1, 2, unseen.shape[1]))


class _NamedPool(Pool):
    def __init__(self, pool: Any, to_named: Array) -> None:
        vars(self).update(vars(pool))
        self._to_named = to_named

    def coefficients(self, coordinates: Array) -> Array:
        return self._to_named @ super().coefficients(coordinates)

    def function(self, coordinates: Array) -> Any:
        function = super().function(coordinates)
        return replace(function, evaluator=NamedEvaluator(function.evaluator, self._to_named))


@dataclass(frozen=True)
class NamedEvaluator(Saved):
    """A function of a pool's columns, applied to the named ones."""

    evaluator: Any
    to_named: Array

    def __call__(self, block: Any) -> Array:
        return self.evaluator(as_floats(block) @ self.to_named)
