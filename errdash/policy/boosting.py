"""Fitting gradient-boosted trees with scikit-learn, and copying them out as plain numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from errdash.metrics.arrays import Array
from errdash.policy.plain import LARGEST
from errdash.policy.predictor import Feature
from errdash.policy.trees import Split, Trees

FEWEST_VALUES = 15


def matrix(features: Sequence[Feature], values: Sequence[Array]) -> Array:
    """As scikit-learn takes the features: a missing category is NaN too."""
    pairs = zip(features, values, strict=True)
    return np.stack([np.where(one < 0, np.nan, one) if feature.codes else one for feature, one in pairs], axis=1)


def fit(features: Sequence[Feature], values: Sequence[Array], is_wrong: Array, weights: Array | None) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier  # takes seconds to import
    from threadpoolctl import threadpool_limits

    classifier = HistGradientBoostingClassifier(
        max_iter=300,
        learning_rate=0.06 if len(is_wrong) < 50_000 else 0.15,
        max_leaf_nodes=8 if len(is_wrong) < 50_000 else 24,
        min_samples_leaf=30,
        l2_regularization=5.0,
        early_stopping=True,
        validation_fraction=0.2,
        categorical_features=[feature.codes is not None for feature in features],
        monotonic_cst=[int(feature.is_score) for feature in features],  # more doubt never makes an error less likely
        random_state=0,
    )
    training = matrix(features, values)
    # The trees fail on a column that is empty in their part of the rows; so few values could teach nothing anyway.
    training[:, np.count_nonzero(~np.isnan(training), axis=0) < FEWEST_VALUES] = 0
    # On one thread: OpenMP's threads spin against other visitors' work, and then take ten times as long.
    with threadpool_limits(limits=1, user_api="openmp"):
        return classifier.fit(training, is_wrong, sample_weight=weights)


def exported(classifier: Any, features: Sequence[Feature]) -> Trees:
    """scikit-learn has no public view of these trees, so a test holds the copy to its `predict_proba`."""
    categorical = [at for at, feature in enumerate(features) if feature.codes]
    order = categorical + [at for at, feature in enumerate(features) if not feature.codes]  # as it arranges them
    seen = classifier._preprocessor.named_transformers_["encoder"].categories_ if categorical else []

    def copied(node: Any, bitsets: Array) -> Split | float:
        if node["is_leaf"]:
            return float(node["value"])
        at, missing_left = int(node["feature_idx"]), bool(node["missing_go_to_left"])
        test: float | tuple[int, ...] = min(float(node["num_threshold"]), LARGEST)
        if node["is_categorical"]:
            known = seen[at][~np.isnan(seen[at])].astype(int)
            bits, places = bitsets[node["bitset_idx"]], np.arange(len(known))
            is_left = np.full(features[order[at]].codes or 0, missing_left)  # a code never seen counts as missing
            is_left[known] = (bits[places // 32] >> (places % 32)) & 1
            test = tuple(np.flatnonzero(is_left).tolist())
        return Split(order[at], test, missing_left, int(node["left"]), int(node["right"]))

    trees = (tuple(copied(node, tree.raw_left_cat_bitsets) for node in tree.nodes) for [tree] in classifier._predictors)
    return Trees(float(classifier._baseline_prediction.item()), tuple(trees))
