"""Write the example files: out-of-sample predictions of real models on data sets that scikit-learn bundles.

    python scripts/make_examples.py

The models are handicapped on purpose, since near-perfect ones would leave the pages with nothing to show.
The messages, quiz, payments and inspections are different: they are simulated throughout, and no model was run.
"""

import io
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image
from scipy.ndimage import gaussian_filter
from scipy.special import expit, softmax
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

FOLDER = Path(__file__).resolve().parent.parent / "errdash" / "examples"
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
PLANTED = {(7, 1): 10, (4, 9): 7, (0, 6): 4, (3, 8): 3}  # how many of a digit get which wrong label


def write(
    name: str, model: Any, features: Any, truth: Any, side: pd.DataFrame, logits: bool = False, labels: Any = None
) -> None:
    """The model learns from `truth`. Any `labels` are written in its place."""
    outputs = cross_val_predict(
        model, features, truth, cv=FOLDS, method="decision_function" if logits else "predict_proba"
    )
    classes = np.unique(truth)
    table = pd.DataFrame({"id": [f"r{row:04}" for row in range(1, len(truth) + 1)], "y_true": truth})
    if labels is not None:
        table["y_true"] = labels
    table["y_pred"] = classes[outputs.argmax(axis=1)]
    table[[f"{'logit' if logits else 'p'}_{label}" for label in classes]] = outputs.round(3 if logits else 6)
    pd.concat([table, side], axis=1).to_csv(FOLDER / f"{name}.csv", index=False, lineterminator="\n")


def tumours() -> None:
    """The models see a tumour's texture and outline but not its size, which stays behind as side columns."""
    data = load_breast_cancer(as_frame=True)
    truth = data.target_names[data.target]
    features = data.data.filter(regex="(mean|worst) (texture|smoothness|symmetry|compactness|fractal)")
    side = data.data[["mean radius", "mean concavity", "area error"]].set_axis(
        ["radius", "concavity", "area_spread"], axis=1
    )
    write("tumours-bayes", GaussianNB(), features, truth, side)
    write("tumours-logistic", make_pipeline(StandardScaler(), LogisticRegression()), features, truth, side)


def digits() -> None:
    """Each image passes through a simulated scanner: all blur a little, and scanner C adds noise as it ages."""
    data, generator = load_digits(), np.random.default_rng(0)
    rows = len(data.target)
    scanner, age = generator.choice(["A", "B", "C"], rows), generator.integers(1, 61, rows)
    blur = generator.uniform(0.2, 0.9, rows).round(2)
    noise = 1.2 + np.where((scanner == "C") & (age > 24), 5.5, 0)
    images = np.array([gaussian_filter(image, width) for image, width in zip(data.images, blur, strict=True)])
    features = (images + generator.normal(size=images.shape) * noise[:, None, None]).clip(0, 16).reshape(rows, -1)
    side = pd.DataFrame({"scanner": scanner, "scanner_age": age, "blur": blur, "ink": features.sum(axis=1).round()})
    side["image"] = write_pictures("digits-pictures", features.reshape(images.shape))
    labels = plant_wrong_labels(data.target)
    linear = make_pipeline(StandardScaler(), LogisticRegression(C=3, max_iter=2000))
    write("digits-logistic", linear, features, data.target, side, logits=True, labels=labels)
    write("digits-forest", RandomForestClassifier(200, random_state=0), features, data.target, side, labels=labels)


def plant_wrong_labels(digits: Any) -> Any:
    """Return the labels with those of `PLANTED` made wrong, at random rows, for the Labels page to find."""
    generator, labels = np.random.default_rng(1), digits.copy()
    for (digit, label), rows in PLANTED.items():
        labels[generator.choice(np.flatnonzero(digits == digit), rows, replace=False)] = label
    return labels


def write_pictures(name: str, images: Any) -> list[str]:
    """Write what the models saw, as dark ink on white, and return the paths."""
    paths = [f"{row:04}.png" for row in range(1, len(images) + 1)]
    with zipfile.ZipFile(FOLDER / f"{name}.zip", "w") as archive:
        for path, image in zip(paths, images, strict=True):
            file = io.BytesIO()
            Image.fromarray((255 - image * 255 / 16).round().astype(np.uint8)).save(file, "PNG", optimize=True)
            archive.writestr(zipfile.ZipInfo(path), file.getvalue())  # without today's date
    return paths


def unseen_digits() -> None:
    """A network learns the digits 0 to 7 from clean scans. Its hidden layer is the embedding."""
    data, generator = load_digits(), np.random.default_rng(0)
    tested, taught = np.split(generator.permutation(len(data.target)), [1000])
    taught = taught[data.target[taught] < 8]
    network = MLPClassifier((32,), alpha=0.1, max_iter=1000, random_state=0)
    network.fit(data.data[taught] / 16, data.target[taught])
    shift = generator.choice(["clean", "blurred", "noisy"], len(tested), p=[0.4, 0.3, 0.3])
    images = data.images[tested] / 16
    images[shift == "blurred"] = gaussian_filter(images[shift == "blurred"], 1.1, axes=(1, 2))
    images[shift == "noisy"] += generator.normal(0, 0.45, images[shift == "noisy"].shape)
    hidden = np.maximum(images.clip(0, 1).reshape(len(tested), -1) @ network.coefs_[0] + network.intercepts_[0], 0)
    logits = hidden @ network.coefs_[1] + network.intercepts_[1]
    truth = np.where(data.target[tested] < 8, data.target[tested].astype(str), "unknown")
    table = pd.DataFrame({"id": [f"u{row:04}" for row in range(1, len(tested) + 1)], "y_true": truth})
    table[[f"logit_{digit}" for digit in network.classes_]] = logits.round(3)
    table = table.assign(shift=shift, embedding=list(hidden.round(2).astype(np.float32)))
    table.to_parquet(FOLDER / "unseen-digits.parquet", index=False)


OPENINGS = ["", "", "Hello. ", "Hi there. ", "Good morning. ", "Sorry to bother you. ", "Quick question. "]
CLOSINGS = ["", "", " Thanks.", " Can you help?", " Please look into it.", " This is urgent.", " What should I do?"]
THINGS = ["kettle", "lamp", "backpack", "blender", "desk", "jacket", "printer", "tent", "rug", "camera", "voucher"]
REQUESTS = {
    "account": [
        "I cannot sign in to see my {}.",
        "The password link expired while I was ordering a {}.",
        "My profile shows a {} that belongs to someone else.",
        "I changed my email address, and now the {} is gone from my list.",
    ],
    "billing": [
        "I was charged twice for the {}.",
        "The invoice for my {} shows the wrong amount.",
        "My card was declined when I paid for the {}.",
        "Could you send a receipt for the {}, with the tax shown separately?",
    ],
    "delivery": [
        "My {} has still not arrived.",
        "The courier left the {} at the wrong address.",
        "Tracking says that the {} was delivered, but nothing is here.",
        "When will the {} be sent?",
    ],
    "returns": [
        "I would like to send the {} back.",
        "The {} came damaged, and I want another one.",
        "Can I exchange the {} for something else?",
        "Where do I get a label to return the {} that I bought last week?",
    ],
}


def messages() -> None:
    """The pretend model takes most messages with the word "voucher" to be about billing."""
    generator, rows, classes = np.random.default_rng(0), 1500, np.array(list(REQUESTS))
    truth, things = generator.integers(0, len(classes), rows), generator.choice(THINGS, rows)
    texts = [
        generator.choice(OPENINGS) + generator.choice(REQUESTS[label]).format(thing) + generator.choice(CLOSINGS)
        for label, thing in zip(classes[truth], things, strict=True)
    ]
    evidence = generator.normal(size=(rows, len(classes))) + 2.6 * np.eye(len(classes))[truth]
    evidence[:, list(classes).index("billing")] += 3.0 * (things == "voucher")
    table = pd.DataFrame({"id": [f"m{row:04}" for row in range(1, rows + 1)], "text": texts, "y_true": classes[truth]})
    table["y_pred"] = classes[evidence.argmax(axis=1)]
    table[[f"p_{label}" for label in classes]] = softmax(2 * evidence, axis=1).round(4)
    table["channel"] = generator.choice(["email", "chat", "form"], rows)
    table.to_csv(FOLDER / "messages.csv", index=False, lineterminator="\n")


def quiz() -> None:
    """Two pretend models answer the same questions. Each signal sees the chance of a right answer through noise."""
    generator, rows = np.random.default_rng(0), 600
    subject = generator.choice(["history", "biology", "law", "arithmetic"], rows)
    words = generator.integers(8, 80, rows)
    ease = generator.normal(0, 1.5, rows) - words / 60
    for name, skill, weak_at_sums, bluster in (("small", 1.6, 1.9, 1.6), ("large", 2.2, 0.7, 0.6)):
        odds = skill + ease + generator.normal(0, 0.7, rows) - weak_at_sums * (subject == "arithmetic")
        noise = generator.normal(size=(3, rows))
        table = {
            "id": [f"q{row:03}" for row in range(1, rows + 1)],
            "correct": (generator.random(rows) < expit(odds)).astype(int),
            "confidence": (expit(0.5 * odds + bluster + 0.9 * noise[0]) * 20).round().clip(1, 19) / 20,
            "logprob": (-np.logaddexp(0, -0.6 * odds - 0.8 * noise[1])).round(3),
            "entropy": (2 * expit(-0.8 * odds + 0.5 * noise[2])).round(3),
            "subject": subject,
            "question_words": words,
        }
        pd.DataFrame(table).to_csv(FOLDER / f"quiz-{name}.csv", index=False, lineterminator="\n")


def _payments(generator: np.random.Generator, log_amount: Any, prefix: str) -> pd.DataFrame:
    """The pretend model is nearly blind to fraud by phone."""
    rows = len(log_amount)
    channel = generator.choice(["shop", "online", "phone"], rows, p=[0.5, 0.35, 0.15])
    amount = generator.lognormal(log_amount, 1.0).round(2)
    prior = -5.2 + 0.7 * (channel != "shop") + 0.4 * (np.log(amount) - 3.6)
    is_fraud = generator.random(rows) < expit(prior)
    signal = generator.normal(size=rows) + is_fraud * np.where(channel == "phone", 1.2, 3.1)
    table = {
        "id": [f"{prefix}{row:05}" for row in range(1, rows + 1)],
        "y_true": np.where(is_fraud, "fraud", "genuine"),
        "p_fraud": expit(prior + 2.7 * signal - 2.7**2 / 2).round(6).clip(1e-6, 1 - 1e-6),
        "amount": amount,
        "channel": channel,
    }
    return pd.DataFrame(table)


def payments() -> None:
    """Every fraud is kept, and one genuine payment in 25."""
    generator, rows, kept_one_in = np.random.default_rng(0), 80_000, 25
    table = _payments(generator, np.full(rows, 3.6), "t")
    is_fraud, day = table["y_true"] == "fraud", np.sort(generator.integers(0, 120, rows))
    table.insert(4, "date", np.datetime64("2025-01-01") + day)
    table["split"] = np.where(day < 60, "validation", "test")
    table["sample_weight"] = np.where(is_fraud, 1, kept_one_in)
    kept = table[is_fraud | (generator.random(rows) < 1 / kept_one_in)]
    kept.to_csv(FOLDER / "payments.csv", index=False, lineterminator="\n")


def next_payments() -> None:
    """The next three months, without labels or down-sampling. In the last, amounts are far larger."""
    generator, rows = np.random.default_rng(1), 4500
    date = np.datetime64("2025-05-01") + np.sort(generator.integers(0, 92, rows))
    table = _payments(generator, np.where(date < np.datetime64("2025-07-01"), 3.6, 7.4), "n")
    table.insert(4, "date", date)
    table.drop(columns="y_true").to_csv(FOLDER / "payments-next-months.csv", index=False, lineterminator="\n")


def inspections() -> None:
    """Six versions of a pretend model on the same parts. Each is better in all, but the last is worse at one site."""
    generator, rows = np.random.default_rng(0), 2400
    site = generator.choice(["north", "south", "east", "west"], rows, p=[0.3, 0.3, 0.25, 0.15])
    shift = generator.choice(["day", "night"], rows, p=[0.7, 0.3])
    is_faulty, quirk = generator.random(rows) < 0.3, generator.normal(size=rows)
    for version, skill in enumerate([1.7, 1.9, 2.1, 2.15, 2.4, 3.6], start=1):
        at_west = 1.6 if version == 6 else skill + 1.2
        gap = np.where(site == "west", at_west, skill) - 0.3 * (shift == "night")
        signal = 0.9 * quirk + 0.19**0.5 * generator.normal(size=rows) + gap * is_faulty
        table = {
            "id": [f"p{row:04}" for row in range(1, rows + 1)],
            "y_true": np.where(is_faulty, "faulty", "sound"),
            "p_faulty": expit(np.log(0.3 / 0.7) + gap * signal - gap**2 / 2).round(3).clip(0.001, 0.999),
            "site": site,
            "shift": shift,
        }
        pd.DataFrame(table).to_csv(FOLDER / f"parts-v{version}.csv", index=False, lineterminator="\n")


if __name__ == "__main__":
    tumours()
    digits()
    unseen_digits()
    messages()
    quiz()
    payments()
    next_payments()
    inspections()
