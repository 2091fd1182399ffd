"""Run by benchmarks/sets.py, in MAPIE's environment: its LAC sets with one threshold and with one for each class."""

import sys
import time
import warnings
from typing import Any, Self

import numpy as np
from mapie.classification import SplitConformalClassifier
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

Array = NDArray[Any]


class Stated(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A fitted model whose features are its probabilities."""

    def fit(self, probabilities: Array) -> Self:
        self.classes_ = np.arange(probabilities.shape[1])
        self.n_features_in_ = probabilities.shape[1]
        return self

    def predict_proba(self, probabilities: Array) -> Array:
        return probabilities

    def predict(self, probabilities: Array) -> Array:
        return probabilities.argmax(axis=1)


def find_sets(tuning: Array, labels: Array, test: Array, coverage: float) -> Array:
    conformal = SplitConformalClassifier(Stated().fit(tuning), coverage, "lac", prefit=True)
    return conformal.conformalize(tuning, labels).predict_set(test)[1][:, :, 0]


def find_sets_by_class(tuning: Array, labels: Array, test: Array, coverage: float) -> Array:
    """MAPIE has no thresholds by class, so each class's column comes from a calibration on that class's rows."""
    codes = range(tuning.shape[1])
    return np.column_stack([find_sets(tuning[labels == c], labels[labels == c], test, coverage)[:, c] for c in codes])


warnings.simplefilter("ignore")  # that one class's rows lack the other classes
with np.load(sys.argv[1]) as question:
    arguments = question["tuning"], question["labels"], question["test"], float(question["coverage"])
    find = find_sets if question["is_pooled"] else find_sets_by_class
seconds = []
for _ in range(3):
    start = time.process_time()
    sets = find(*arguments)
    seconds.append(time.process_time() - start)
np.savez(sys.argv[2], sets=sets, seconds=min(seconds))
