"""The one-click examples. scripts/make_examples.py writes their files, and docs/dashboard.md credits the data."""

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


EXAMPLES = (
    Example(
        "tumours",
        "Tumour screening",
        "Two classes, 569 rows. Logistic regression and naive Bayes tell malignant from benign.",
        ("tumours-logistic.csv", "tumours-bayes.csv"),
    ),
    Example(
        "digits",
        "Scanned digits",
        "Ten classes, 1,797 pictures. A linear model and a random forest read digits; one scanner is failing.",
        ("digits-logistic.csv", "digits-forest.csv", "digits-pictures.zip"),
    ),
    Example(
        "messages",
        "Support messages",
        "Four classes, 1,500 texts, wholly simulated. A pretend model routes messages, and one word misleads it.",
        ("messages.csv",),
        {"row_name": "message"},
    ),
    Example(
        "quiz",
        "Quiz answers",
        "Right or wrong, 600 rows. Simulated answers of two language models, each with three signals of doubt.",
        ("quiz-small.csv", "quiz-large.csv"),
    ),
    Example(
        "payments",
        "Payment fraud",
        "A rare event, wholly simulated. Payments with amounts, dates and a split; weights undo the down-sampling.",
        ("payments.csv",),
        {"names": (("fraud", "fraud"), ("genuine", "genuine")), "row_name": "payment", "currency": "$"},
    ),
)
NEXT_PAYMENTS = "payments-next-months.csv"  # without labels, for a rule chosen on payments.csv


def read(name: str) -> bytes:
    return (files(__name__) / name).read_bytes()
