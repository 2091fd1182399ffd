"""The features that a predictor may learn from, and how each is fitted to the training rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from errdash.data import variants
from errdash.data.columns import encode_commonest, kind_of
from errdash.data.dataset import Dataset
from errdash.data.embedding import Embedding
from errdash.policy.linear import shorten
from errdash.policy.predictor import MOST_CATEGORIES, Feature, list_predicted_labels, to_log_odds
from errdash.policy.trees import LARGEST
from errdash.policy.vocabulary import choose_vocabulary
from errdash.schema import side_columns

PREDICTED_LABEL = "the predicted label"


def is_embedding(dataset: Dataset, name: str) -> bool:
    """It goes by its column, by the prefix of its columns, or by the word, unless a column has that name."""
    if dataset.embedding is None:
        return False
    own = dataset.embedding.name
    is_alias = name == "embedding" or name.rstrip("_-. ") == own.rstrip("_-. ")
    return name == own or (is_alias and name not in dataset.table)


def is_lacking(name: str, training: Dataset, other: Dataset) -> bool:
    """Return whether the training rows have this column or embedding, and another file's rows have not."""
    if training.embedding is not None and is_embedding(training, name):
        return other.embedding is None or other.embedding.width != training.embedding.width
    return name in training.table and name not in other.table


def list_texts(dataset: Dataset) -> list[str]:
    return [name for name in side_columns.list_contents(dataset) if name in dataset.texts]


def list_own_scores(dataset: Dataset) -> list[Feature]:
    """The default variant is first. In a right-or-wrong file, the signals are all that the model says."""
    features = [
        Feature("signal" if variant.key in dataset.output.user_variants else "score", variant.key)
        for variant in variants.list_variants(dataset)
    ]
    return features[:1] + [feature for feature in features[1:] if dataset.is_graded or feature.kind == "score"]


def fit_features(rows: Dataset, columns: Sequence[str], own_scores: Sequence[Feature]) -> list[Feature]:
    """Return the model's scores, its predicted label and the columns, in that order."""
    features = [_fit_score(feature, rows) for feature in own_scores]
    labels = encode_commonest(list_predicted_labels(rows), MOST_CATEGORIES)[1]
    if not rows.is_graded and len(labels) > 1:
        features.append(Feature("prediction", PREDICTED_LABEL, tuple(labels)))
    for name in columns:
        if rows.embedding is not None and is_embedding(rows, name):
            features.append(_fit_embedding(rows.embedding))
        elif name in rows.texts:
            words, rarities = choose_vocabulary(rows.table[name], rows.sampling.groups)
            features += [Feature("words", name, words, scales=shorten(rarities))] if words else []
        elif (kind := kind_of(rows.table[name])) == "text":
            features.append(Feature(kind, name, tuple(encode_commonest(rows.table[name], MOST_CATEGORIES)[1])))
        else:
            features.append(_fit_number(Feature(kind, name), rows))
    return features


def _fit_score(feature: Feature, rows: Dataset) -> Feature:
    variant = variants.find_built_in(rows.output, feature.name) if feature.kind == "score" else None
    if variant is not None and (score := variant.compute(rows)).scale.is_probability:
        gaps = np.minimum(score.values, 1 - score.values)
        nearest = max(float(gaps.min(initial=0.1, where=gaps > 0)), 1 / LARGEST)
        feature = replace(feature, floor=float(10.0 ** np.floor(np.log10(nearest))))
    return _fit_number(feature, rows)


def _fit_number(feature: Feature, rows: Dataset) -> Feature:
    """Quartiles set the scale, which is about two standard deviations, as for a yes or no."""
    values = feature.values(rows)
    numbers = values[~np.isnan(values)] if feature.floor is None else to_log_odds(values, feature.floor)
    if not len(numbers):
        return replace(feature, centres=(0.0,), scales=(1.0,))
    low, high = np.quantile(numbers, [0.25, 0.75])
    spread = 1.5 * (high - low) or 2 * np.abs(numbers - low).mean() or 1.0
    return replace(feature, centres=(float(low + high) / 2,), scales=(float(np.clip(spread, 1 / LARGEST, LARGEST)),))


def _fit_embedding(embedding: Embedding) -> Feature:
    """Vectors get a length of about 1. A coordinate that hardly varies is not blown up to the others' size."""
    vectors = embedding.vectors()
    vectors = vectors[np.isfinite(vectors).all(axis=1)].astype(float)
    if len(vectors) < 2 or not (variances := vectors.var(axis=0)).any():
        return Feature("embedding", embedding.name, centres=(0.0,) * embedding.width, scales=(1.0,) * embedding.width)
    scales = np.sqrt((variances + variances.mean()) / 2 * embedding.width)
    return Feature("embedding", embedding.name, centres=shorten(vectors.mean(axis=0)), scales=shorten(scales))
