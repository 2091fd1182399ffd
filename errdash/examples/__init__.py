"""The one-click examples. scripts/make_examples.py writes their files, and docs/start.md credits the data."""

from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any


@dataclass(frozen=True)
class Example:
    key: str
    title: str
    description: str
    files: tuple[str, ...]
    words: dict[str, Any] = field(default_factory=dict)  # by option
    # Where the files are versions of one model, oldest first: each one's date and note. See `history.read_study`.
    versions: tuple[tuple[str, str], ...] = ()
    filters: dict[str, str] = field(default_factory=dict)  # to follow over the versions, by name


EXAMPLES = (
    Example(
        "tumours",
        "Tumour screening",
        "Two classes: two models tell malignant from benign.",
        ("tumours-logistic.csv", "tumours-bayes.csv"),
    ),
    Example(
        "digits",
        "Scanned digits",
        "Pictures, with a failing scanner and 24 planted wrong labels.",
        ("digits-logistic.csv", "digits-forest.csv", "digits-pictures.zip"),
    ),
    Example(
        "unseen",
        "Unseen digits",
        "Embeddings: a network meets two digits that it was never taught.",
        ("unseen-digits.parquet",),
    ),
    Example(
        "messages",
        "Support messages",
        "Texts: one word misleads the model. Simulated.",
        ("messages.csv",),
        {"row_name": "message"},
    ),
    Example(
        "quiz",
        "Quiz answers",
        "Right or wrong: two language models and their doubts. Simulated.",
        ("quiz-small.csv", "quiz-large.csv"),
    ),
    Example(
        "payments",
        "Payment fraud",
        "A rare event, with amounts and weights. Simulated.",
        ("payments.csv",),
        {"names": (("fraud", "fraud"), ("genuine", "genuine")), "row_name": "payment", "currency": "$"},
    ),
    Example(
        "parts",
        "Weekly versions",
        "Six versions of a model: the newest fails one site. Simulated.",
        tuple(f"parts-v{number}.csv" for number in range(1, 7)),
        {"row_name": "part"},
        versions=(
            ("2025-03-03", "First try"),
            ("2025-03-10", "More training data"),
            ("2025-03-17", "Longer training"),
            ("2025-03-24", "Cleaned labels"),
            ("2025-04-07", "Larger pictures"),
            ("2025-04-14", "New architecture"),
        ),
        filters={"West site": "site = west", "Night shift": "shift = night"},
    ),
)
NEXT_PAYMENTS = "payments-next-months.csv"  # without labels, for a rule chosen on payments.csv


def read(name: str) -> bytes:
    return (files(__name__) / name).read_bytes()
