"""One table that holds every kind of model output, and the options that read and judge each."""

import json

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from errdash.applying import predictor_format, rule_file, rule_format
from errdash.applying.decide import decide
from errdash.applying.rule import SavedRule
from errdash.tables.load import load_frame

ANIMALS = ["bird", "cat", "dog"]


def wide_table(seed=0, rows=400):
    """Scores have two decimals, so that many rows tie at any threshold."""
    generator = np.random.default_rng(seed)
    odds = generator.normal(0, 3, rows).round(1)
    y, p = (generator.random(rows) < expit(odds)).astype(int), expit(odds).round(2)
    logits = generator.normal(0, 2.5, (rows, 3)).round(1)
    chances = softmax(logits, axis=1)
    animal = (generator.random((rows, 1)) > chances.cumsum(axis=1)).sum(axis=1).clip(0, 2)
    top = np.maximum(p, 1 - p).round(2)
    table = {"y": y, "said": (p >= 0.5).astype(int), "p": p, "q": (1 - p).round(2), "top": top, "odds": odds}
    table |= {"percent": (100 * p).round(), "points": 600 - (20 * odds).round(), "decision_function": odds}
    table |= {"log_top": np.log(top), "ok": (y == table["said"]).astype(int), "p32": p.astype(np.float32)}
    table |= {"animal": np.array(ANIMALS)[animal], "index": animal, "guess": logits.argmax(axis=1)}
    for at, name in enumerate(ANIMALS):
        table |= {f"p_{name}": chances[:, at].round(2), f"logit_{name}": logits[:, at]}
        table |= {f"is_{name}": (animal == at).astype(int), f"has_{name}": generator.binomial(1, chances[:, at])}
    table |= {"doubt": (generator.random(rows) - abs(odds) / 4).round(1), "weight": generator.integers(1, 9, rows) / 2}
    table |= {"site": generator.choice(["north", "south", "=west"], rows), "age": generator.integers(18, 90, rows)}
    table["gappy"] = np.where(generator.random(rows) < 0.2, np.nan, table["doubt"])
    table["endless"] = np.where(abs(odds) > 5, np.copysign(np.inf, odds), odds)
    return pd.DataFrame(table)


def filtered_rows():
    """Side columns of every kind to filter by, most of them with gaps."""
    table = wide_table()[["y", "p", "q", "site", "age"]].assign(id=range(400), is_member=np.arange(400) % 5 > 0)
    table["site"] = table["site"].replace({"north": "North", "=west": "Côte d'Or"}).mask(table["id"] % 17 == 0)
    table["age"] = table["age"].mask(table["id"] % 13 == 0)
    table["day"] = pd.Series(pd.date_range("2025-01-01", periods=400, unit="us")).mask(table["id"] % 19 == 0)
    return table.assign(code=np.array(["007", "7", "A1"])[table["id"] % 3])


def _each(prefix):
    return [f"{prefix}_{name}" for name in ANIMALS]


TWO_CLASSES = {
    "probability": {"truth": "y", "probabilities": ["p"], "score_label": "1"},
    "reversed": {"truth": "y", "probabilities": ["q"], "score_label": "0"},
    "percent": {"truth": "y", "probabilities": ["percent"], "score_label": "1"},
    "float32": {"truth": "y", "probabilities": ["p32"], "score_label": "1"},
    "pair": {"truth": "y", "probabilities": ["q", "p"], "classes": ["0", "1"]},
    "confidence": {"truth": "y", "pred": "said", "confidence": "top"},
    "log-confidence": {"truth": "y", "pred": "said", "confidence": "log_top"},
    "logit": {"truth": "y", "logits": ["odds"], "score_label": "1"},
    "infinite": {"truth": "y", "logits": ["endless"], "score_label": "1"},
    "margin": {"truth": "y", "score": ["decision_function"], "score_label": "1"},
    "raw": {"truth": "y", "score": ["points"], "score_label": "0", "pred": "said"},
    "weights": {"truth": "y", "probabilities": ["p"], "score_label": "1", "weight": "weight"},
    "multi-label": {"one_hot": _each("has"), "probabilities": _each("p"), "multi_label": True, "positive": "cat"},
}
MANY_CLASSES = {
    "probabilities": {"truth": "animal", "probabilities": _each("p")[::-1], "positive": "cat"},
    "logits": {"one_hot": _each("is"), "logits": _each("logit"), "positive": "dog"},
    "indices": {"truth": "index", "pred": "guess", "probabilities": _each("p"), "classes": ANIMALS, "positive": "cat"},
}
ONE_AMONG_MANY = {"truth": "animal", "probabilities": ["p_cat"], "score_label": "cat", "positive": "cat"}
GRADED = {"correct": "ok", "confidence": "top"}
OUTPUTS = TWO_CLASSES | MANY_CLASSES | {"one-among-many": ONE_AMONG_MANY, "graded": GRADED}


def reloaded(evaluation):
    return SavedRule.from_json(SavedRule.of(evaluation).to_json().encode())


def decided_by(rule, table, **more):
    return decide(rule, load_frame(table), **more)


def _through_json(model, content):
    written = model.model_validate(content, strict=False, from_attributes=True).model_dump()
    return model.model_validate(json.loads(json.dumps(written, allow_nan=False)))


def reloaded_predictor(predictor):
    record = _through_json(predictor_format.Predictor, predictor_format.to_record(predictor))
    return predictor_format.from_record(record)


def reloaded_recalibrator(recalibrator):
    return rule_file.build_recalibrator(_through_json(rule_format.Recalibration, recalibrator))
