"""Simulated files without ordinary classes: several labels a row, or only right and wrong."""

import numpy as np
import pandas as pd
from scipy.special import expit

LABELS = ["cat", "dog", "fox"]
MULTI_LABEL = {
    "multi_label": True,
    "one_hot": [f"true_{label}" for label in LABELS],
    "probabilities": [f"prob_{label}" for label in LABELS],
}
GRADED = {"correct": "correct", "confidence": "confidence", "wrongness": ["entropy"], "sureness": ["logprob"]}


def multi_label(rows=400, noise=1.0, seed=0):
    """Files of one seed have the same rows."""
    generator = np.random.default_rng(seed)
    site = generator.choice(["north", "south"], rows)
    odds = generator.normal([-1, 0, -2], 2, (rows, 3))
    truth = generator.random((rows, 3)) < expit(odds)
    scores = expit(odds + noise * generator.normal(size=(rows, 3))).round(3)
    frame = pd.DataFrame({"id": [f"r{row}" for row in range(rows)], "site": site})
    frame[MULTI_LABEL["one_hot"]], frame[MULTI_LABEL["probabilities"]] = truth.astype(int), scores
    return frame


def graded(rows=400, skill=1.0):
    generator = np.random.default_rng(0)
    odds, noise = generator.normal(skill, 1.5, rows), generator.normal(size=(3, rows))
    columns = {
        "id": [f"q{row}" for row in range(rows)],
        "correct": (generator.random(rows) < expit(odds)).astype(int),
        "confidence": expit(odds + noise[0]).round(2).clip(0.01, 0.99),
        "entropy": expit(noise[1] - odds).round(3),
        "logprob": np.log(expit(odds + 2 * noise[2])).round(3),
        "subject": generator.choice(["law", "maths"], rows),
    }
    return pd.DataFrame(columns)
