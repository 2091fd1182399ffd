"""A table whose rows lie near others of their class."""

import numpy as np
import pandas as pd


def draw_table(rows=600, classes=3, width=16, seed=0):
    """A fifth of the predictions are wrong, and the confidence knows little of it."""
    random = np.random.default_rng(seed)
    truth = random.integers(classes, size=rows)
    is_wrong = random.random(rows) < 0.2
    predicted = np.where(is_wrong, (truth + random.integers(1, classes, size=rows)) % classes, truth)
    vectors = 0.7 * random.normal(size=(classes, width))[truth] + random.normal(size=(rows, width))
    return pd.DataFrame(
        {
            "y_true": [f"c{code}" for code in truth],
            "y_pred": [f"c{code}" for code in predicted],
            "confidence": random.uniform(0.6, 1, rows) - 0.05 * is_wrong,
            "embedding": list(vectors.astype(np.float32)),
        }
    )
