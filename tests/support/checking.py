"""The Labels page's queue without a browser: what it sends there, and the requests that would come back."""

import json

import numpy as np
import pandas as pd

CLASSES = ["cat", "dog", "fox"]


def mislabelled(rows=600, wrong=40):
    """A good model, and labels of which the first few are wrong."""
    generator = np.random.default_rng(0)
    truth = generator.integers(0, 3, rows)
    logits = generator.normal(size=(rows, 3)) + 4 * np.eye(3)[truth]
    given = np.where(np.arange(rows) < wrong, (truth + 1) % 3, truth)
    scores = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    frame = pd.DataFrame({"id": [f"r{row}" for row in range(rows)], "y_true": np.take(CLASSES, given)})
    frame[[f"prob_{name}" for name in CLASSES]] = scores.round(6)
    return frame.assign(site=generator.choice(["east", "west"], rows))


def queue_of(app):
    """Return what the component is handed, or None where the page has no queue."""
    sent = [json.loads(component.proto.json) for component in app.main.get("bidi_component")]
    return next((data for data in sent if "deal" in data), None)


def cards_of(app):
    return queue_of(app)["deal"]["cards"]


def send(app, card, label, action="give", settles=False):
    entry = {"id": card["id"], "label": label, "action": action, "settles": settles}
    return app.session_state["desks"][-1].answer({"save": [entry]})
