"""Valid files that leave some results undefined."""

import numpy as np
import pandas as pd

from tests.support.data import binary, multiclass

_BASE = binary(120)
_LABELS = (_BASE.p >= 0.5).astype(int)

ODD_FILES = {
    "one row": pd.DataFrame({"y_true": [1], "p": [0.8]}),
    "one class": _BASE.assign(y_true=1),
    "one class of labels": pd.DataFrame({"y_true": ["a"] * 3, "y_pred": ["a"] * 3, "confidence": [0.9, 1, 0.8]}),
    "no errors": _BASE.assign(y_true=_LABELS),
    "only errors": _BASE.assign(y_true=1 - _LABELS, y_pred=_LABELS),
    "all tied": _BASE.assign(p=0.3),
    "certain": _BASE.assign(p=_LABELS * 1.0, y_pred=_LABELS),
    "labels only": _BASE.assign(y_pred=_LABELS).drop(columns="p"),
    "raw score": _BASE.assign(score=_BASE.p * 900 + 200).drop(columns="p"),
    "decision function": _BASE.assign(decision_function=_BASE.p * 8 - 4).drop(columns="p"),
    "huge logits": _BASE.assign(logit=(_BASE.p - 0.5) * 4000).drop(columns="p"),
    "top label": multiclass(120).assign(confidence=lambda f: f.iloc[:, :4].max(axis=1)).iloc[:, 4:],
    "class never true": multiclass(120).query("y_true != 'ant'"),
    "sparse sides": _BASE.assign(age=np.where(_BASE.index % 50, np.nan, 3), flag=_BASE.index % 2 == 0, same="x"),
}
