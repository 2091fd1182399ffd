"""Where one of the truth and the predictions numbers the classes and the other names them: which is which."""

import re
from collections.abc import Collection

import numpy as np

from errdash.problems import InputError
from errdash.schema.labels import Labels, normalize_label, parse_index, sort_labels

# What a detector calls the rows in which it finds nothing. By convention they are the 0.
_ABSENT = re.compile(
    r"normal|benign|healthy|ham|legit(imate)?|genuine|clean|safe|harmless|inlier|control|absent|background"
    r"|(not|non|no)[ -].+"
)
_NEGATION = re.compile(r"^(not|non|no)[ -]?")
_MOST_CLASSES = 1000


class UnclearNumbers(InputError):
    """Nothing says which number is which class. `orders` are the likely lists of the classes, and may be none."""

    remedy = "List the classes in the order of their numbers."

    def __init__(self, finding: str, orders: list[tuple[str, ...]]) -> None:
        self.finding, self.orders = finding, orders
        super().__init__(f"{finding} {self.remedy}", "classes")


def order_by_meaning(words: Collection[str]) -> tuple[str, str] | None:
    """Return the words for 0 and for 1, if one of the two says that the other is absent: normal and attack."""
    if len(words) != 2:
        return None
    first, second = words
    orders = [(zero, one) for zero, one in ((first, second), (second, first)) if _says_absent(zero, one)]
    return orders[0] if len(orders) == 1 else None


def _says_absent(word: str, other: str) -> bool:
    key = normalize_label(word)
    return bool(_ABSENT.fullmatch(key)) or _NEGATION.sub("", key) == normalize_label(other) != key


def match_by_meaning(truth: Collection[str], pred: Collection[str]) -> dict[str, str]:
    """Return the true label that each predicted one means, where one column is 0 and 1 and the other's words tell."""
    if set(map(normalize_label, truth)) == {"0", "1"} and (words := order_by_meaning(pred)):
        return dict(zip(words, sorted(truth, key=normalize_label), strict=True))
    if set(map(normalize_label, pred)) == {"0", "1"} and (words := order_by_meaning(truth)):
        return dict(zip(sorted(pred, key=normalize_label), words, strict=True))
    return {}


def list_likely_orders(numbers: Labels, words: Labels) -> list[tuple[str, ...]]:
    """Return the words in sorted order, as encoders number them, and in the order that fits best."""
    from scipy.optimize import linear_sum_assignment

    n_classes = len(words.names)
    if len(numbers.names) > n_classes or n_classes > _MOST_CLASSES:
        return []
    in_order = tuple(sort_labels(words.names))
    if n_classes == 2:
        return [in_order, in_order[::-1]]
    indices = [parse_index(name) or 0 for name in numbers.names]
    start = int(max(indices) == n_classes)
    if min(indices) < start or max(indices) > n_classes:
        return []
    positions = numbers.spread([index - start for index in indices], -1, np.int32)
    known = (positions >= 0) & (words.codes >= 0)
    pairs = np.bincount(positions[known] * n_classes + words.codes[known], minlength=n_classes**2)
    codes = linear_sum_assignment(pairs.reshape(n_classes, n_classes), maximize=True)[1]
    return list(dict.fromkeys([in_order, tuple(words.names[code] for code in codes)]))
