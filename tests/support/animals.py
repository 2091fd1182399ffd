"""A model of four classes, whose default label is one that nobody would choose."""

import numpy as np
import pandas as pd
from scipy.special import softmax

NAMES = np.array(["cat", "dog", "eel", "fox"])


def animals():
    """Cats dominate. Foxes are the rarest, and are never mistaken, so nothing has a reason to name them."""
    random = np.random.default_rng(1)
    truth = np.repeat(range(4), [820, 100, 70, 10])
    logits = random.normal(size=(len(truth), 4)) + 2 * np.eye(4)[truth]
    logits[:, 3] = np.where(truth == 3, 9, -9)
    columns = {f"prob_{name}": column for name, column in zip(NAMES, softmax(logits, axis=1).T, strict=True)}
    return pd.DataFrame({"y_true": NAMES[truth], "site": random.choice(["north", "south"], len(truth)), **columns})
