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
        "Two classes, 569 rows. Logistic regression and naive Bayes tell malignant from benign.",
        ("tumours-logistic.csv", "tumours-bayes.csv"),
    ),
    Example(
        "digits",
        "Scanned digits",
        "Ten classes, 1,797 pictures. Two models read digits. One scanner is failing, and we planted 24 wrong labels.",
        ("digits-logistic.csv", "digits-forest.csv", "digits-pictures.zip"),
    ),
    Example(
        "unseen",
        "Unseen digits",
        "Eight classes, 1,000 embeddings. A small network meets noisy scans, and two digits that it was never taught.",
        ("unseen-digits.parquet",),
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
    Example(
        "parts",
        "Weekly versions",
        "Six versions, 2,400 rows, wholly simulated. A pretend model finds faulty parts; the newest fails one site.",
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
