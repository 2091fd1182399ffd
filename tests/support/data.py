"""Seeded prediction tables, and short ways to evaluate them."""

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

import errdash
from errdash.evaluation.evaluation import Evaluation
from errdash.options import Options
from errdash.study import loading

HOSTILE = ["</script>", "<b>x</b>", "![a](b)", "%{y}"]


def binary(rows=600, seed=0, decimals=None, sharpness=1.0):
    """Calibrated when `sharpness` is 1, and overconfident above that."""
    generator = np.random.default_rng(seed)
    log_odds = generator.normal(-0.5, 2.2, rows)
    p = expit(sharpness * log_odds)
    truth = (generator.random(rows) < expit(log_odds)).astype(int)
    return pd.DataFrame({"y_true": truth, "p": p if decimals is None else p.round(decimals)})


def logits(rows=600, classes=4, seed=0):
    """Calibrated logits, and truth drawn from them."""
    generator = np.random.default_rng(seed)
    values = generator.normal(0, 2, (rows, classes))
    return values, (values + generator.gumbel(size=values.shape)).argmax(axis=1)


def multiclass(rows=600, names=("ant", "bee", "cat", "dog"), seed=0):
    values, truth = logits(rows, len(names), seed)
    frame = pd.DataFrame(softmax(values, axis=1), columns=list(names))
    return frame.assign(y_true=np.array(names)[truth], y_pred=np.array(names)[values.argmax(axis=1)])


def with_sides(rows=8000, seed=0, weak=True):
    """Six side columns. If `weak`, the model errs far more where site = C and age > 60; otherwise all are noise."""
    generator = np.random.default_rng(seed)
    frame = binary(rows, seed + 1000).assign(
        site=generator.choice(list("ABCDE"), rows),
        age=generator.integers(18, 91, rows),
        device=generator.choice(["phone", "laptop", "kiosk"], rows),
        length=generator.lognormal(4, 1, rows).round(),
        distance=generator.normal(size=rows),
        day=pd.Timestamp("2025-01-01") + pd.to_timedelta(generator.integers(0, 365, rows), unit="D"),
    )
    flipped = weak & (frame.site == "C") & (frame.age > 60) & (generator.random(rows) < 0.25)
    frame.loc[flipped, "y_true"] = (frame.p[flipped] < 0.5).astype(int)
    return frame


def model_dict(source, **options):
    return errdash.evaluate(source, **options).to_dict()["models"][0]


def study_of(source, **roles):
    return loading.load(source, Options(**roles))


def evaluation_of(source, roles=None, **settings):
    study = study_of(source, **roles or {})
    assert not [one.question for one in study.sources if one.question]
    return Evaluation.of(study, Options(**settings))


def view_of(source, roles=None, **settings):
    return evaluation_of(source, roles, **settings).focus


def leaves(node, path=""):
    """Every value in nested results, by its path."""
    if isinstance(node, dict | list):
        items = node.items() if isinstance(node, dict) else enumerate(node)
        return {key: value for name, child in items for key, value in leaves(child, f"{path}/{name}").items()}
    return {path: node}


def rare(rows=20_000, seed=0, share=0.006, gap=2.5):
    """A calibrated model of a rare class, with a ROC-AUC of about 0.96, and a side column."""
    generator = np.random.default_rng(seed)
    truth = generator.random(rows) < share
    evidence = generator.normal(gap * truth, 1)
    p = expit(gap * evidence - gap**2 / 2 + np.log(share / (1 - share)))
    return pd.DataFrame({"y_true": truth.astype(int), "p": p, "channel": generator.choice(["app", "web"], rows)})
