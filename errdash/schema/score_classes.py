"""Which class each score column is for: by its name (prob_fraud, P (Churn=Yes), p1), or else by its position.

`top_columns` always holds the position of each row's largest score.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from itertools import combinations

import numpy as np

from errdash.metrics.arrays import Array
from errdash.problems import Check, InputError
from errdash.schema.labels import (
    Labels,
    format_label,
    get_polarity,
    name_indices,
    normalize_label,
    parse_index,
    sort_labels,
    strip_placeholders,
)
from errdash.schema.measures import sample_rows
from errdash.schema.names import parse_name
from errdash.wording import quote_list

Template = tuple[tuple[str, ...], tuple[str, ...]]  # the words before and after the class
Numbering = tuple[list[str], int]  # the classes that whole-number labels count through, and the first one's number

# A minus counts as a sign only after another separator: p_-1, but not p-1.
_TOKEN = re.compile(r"(?:(?<![^\W_])-)?\d+(?:\.0(?!\d))?|[^\W\d_]+|[<>+#]")
_CAMEL_CASE_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
_LIST_THEM = "If that is wrong, list the classes in their order."


@lru_cache(maxsize=2**16)
def split_tokens(text: str) -> tuple[str, ...]:
    """Like `split_words`, but for classes: 1.0 is 1, while <=50K and >50K stay apart."""
    spaced = _CAMEL_CASE_BREAK.sub(" ", unicodedata.normalize("NFKC", text[:200]))
    return tuple(normalize_label(format_label(token)) for token in _TOKEN.findall(spaced))


class ClassFinder:
    """Finds known classes inside column names."""

    def __init__(self, classes: Iterable[str]) -> None:
        self._classes: dict[str, list[str]] = {}
        self._templates: dict[str, dict[Template, str]] = {}
        for label in classes:
            self._classes.setdefault("".join(split_tokens(label)), []).append(label)

    def find_templates(self, column: str) -> dict[Template, str]:
        """Return each way to read the name as some words around a class, with that class."""
        if column in self._templates:
            return self._templates[column]
        tokens, templates = split_tokens(column)[:30], {}
        for start, end in combinations(range(len(tokens) + 1), 2):
            text = "".join(tokens[start:end])
            negative = self._classes.get(f"-{text}") if f"-{text}" in column else None  # H2O's p-1
            if labels := negative or self._classes.get(text):
                # Classes that differ only in case or punctuation are told apart by their exact letters.
                exact = list(filter(column.endswith, labels)) or [label for label in labels if label in column]
                templates[tokens[:start], tokens[end:]] = max(exact, key=len, default=labels[0])
        self._templates[column] = templates
        return templates

    def find_single_class(self, column: str) -> str | None:
        """Return the class in a single score's name, unless the name negates it or only numbers a model."""
        templates = self.find_templates(column)
        valid = [template for template, label in templates.items() if _names_a_class(column, template, label)]
        return templates[min(valid, key=_count_words)] if valid else None


def fits_template(template: Template, column: str) -> bool:
    (before, after), tokens = template, split_tokens(column)
    has_class = len(tokens) > _count_words(template)
    return has_class and tokens[: len(before)] == before and tokens[len(tokens) - len(after) :] == after


def find_column_classes(columns: Sequence[str], known: Iterable[str]) -> list[str]:
    """Return each column's class: a known one where the names hold it, else the name without the common parts."""
    column_templates = list(map(ClassFinder(known).find_templates, columns))
    votes = Counter(template for templates in column_templates for template in templates)
    best = max(votes, key=lambda template: (votes[template], -_count_words(template)), default=None)
    parts = _strip_common_parts(columns)
    if best is None or not all(fits_template(best, column) for column in columns):
        return parts
    classes = [templates.get(best, part) for templates, part in zip(column_templates, parts, strict=True)]
    return classes if len(set(classes)) == len(classes) else parts


def infer_score_classes(
    columns: Sequence[str] | None,
    top_columns: Array,
    width: int,
    truth: Labels,
    pred: Labels | None,
    checks: list[Check],
) -> tuple[list[str], Labels, Labels | None]:
    """Return the columns' classes, and the true and the predicted labels in the same terms."""
    if pred is not None:
        truth, pred = strip_placeholders(truth, pred.keys), strip_placeholders(pred, truth.keys)
    classes = None if columns is None else find_column_classes(columns, {*truth.names, *(pred.names if pred else ())})
    if classes is None:
        classes = _order_classes(top_columns, width, truth, pred, checks)
    elif (positions := _read_as_positions(classes, truth)) is not None:
        order = _order_classes(positions[top_columns], width, truth, pred, checks)
        classes = [order[position] for position in positions]
    elif pred is not None and not (truth.keys | pred.keys) & _collect_keys(classes) and not truth.are_indices:
        # Names that match no label, such as abbreviations: the model's predictions may still show which is which.
        classes = _order_by_predictions(top_columns, width, pred, truth.sorted_names) or classes
    elif pred is not None:
        classes = _correct_names(classes, top_columns, truth, pred, checks)
    if pred is not None and truth.are_indices and pred.are_indices:
        numbering = _infer_numbering(classes, pred, top_columns, checks, truth.names)  # one for both
        return classes, _translate_labels(classes, truth, numbering), _translate_labels(classes, pred, numbering)
    truth = _translate_labels(classes, truth, _infer_numbering(classes, truth, top_columns, checks))
    return classes, truth, pred and _translate_labels(classes, pred, _infer_numbering(classes, pred, top_columns, []))


def order_stated_classes(columns: Sequence[str] | None, width: int, classes: Sequence[str]) -> list[str]:
    """Return the columns' classes where the user lists them: by name if the names tell, else in the listed order."""
    names = [] if columns is None else find_column_classes(columns, classes)
    if names and set(names) <= set(classes):
        return names
    if len(classes) != width:
        message = f"The scores have {width} columns, but {len(classes)} classes are listed ({quote_list(classes, 4)})."
        raise InputError(f"{message} List one class a column.", "classes")
    numbers = _parse_indices(names)
    positions = np.argsort(np.argsort(numbers)) if len(numbers) == width else range(width)
    return [classes[position] for position in positions]


def name_indices_from_list(
    classes: Sequence[str], truth: Labels, pred: Labels | None, top_columns: Array | None
) -> tuple[Labels, Labels | None]:
    """Read whole-number labels as positions in the user's list: from 0, or from 1 if only that fits."""
    listed = _collect_keys(classes)
    if pred is not None and not pred.keys & listed:
        pred = strip_placeholders(pred, frozenset())
    if pred is not None and pred.keys == {"-1", "1"} and len(classes) == 2 and "-1" not in listed:
        pred = pred.renamed([classes[key == "1"] for key in pred.key_per_name])
    elif pred is not None and listed == set(map(str, range(len(classes)))):
        # The classes are themselves positions, as after Spark's StringIndexer, so only the model counts through them.
        named = name_indices(pred, classes)
        if top_columns is None:
            return truth, named
        return truth, max(pred, named, key=lambda labels: _measure_agreement(classes, top_columns, labels))
    numbered = [labels for labels in (truth, pred) if labels and labels.are_indices and not labels.keys <= listed]
    numbers = {int(key) for labels in numbered for key in labels.keys}
    if not (starts := _find_starts(numbers, len(classes))):
        message = f"The labels run from {min(numbers)} to {max(numbers)}, but {len(classes)} classes are listed"
        remedy = "List every class, in the order of its number."
        raise InputError(f"{message} ({quote_list(classes, 4)}). {remedy}", "classes")
    truth = name_indices(truth, classes, starts[0]) if truth in numbered else truth
    return truth, name_indices(pred, classes, starts[0]) if pred and pred in numbered else pred


def _count_words(template: Template) -> int:
    return sum(map(len, template))


def _collect_keys(names: Iterable[str]) -> set[str]:
    return set(map(normalize_label, names))


def _parse_indices(names: Iterable[str]) -> list[int]:
    return [index for index in map(parse_index, names) if index is not None]


def _find_starts(indices: Collection[int], n_classes: int) -> list[int]:
    """Return which of 0 and 1 these indices could count from."""
    return [start for start in (0, 1) if all(start <= index < start + n_classes for index in indices)]


def _names_a_class(column: str, template: Template, label: str) -> bool:
    before, after = template
    previous_word = before[-1] if before else ""
    if previous_word in ("not", "non", "no"):
        return False
    if not label.isdecimal():
        # The y of y_score is not the class Y, nor is the column p the class P.
        return not (len(label) == 1 and parse_name(label).kinds and not before)
    if "=" in column or not any(template):
        return column != "0"  # which is what pandas calls any column without a name
    # prob_2 is for a class; model_2 and score_2 are likelier a second model's.
    previous = parse_name(previous_word)
    is_class = previous.kinds & {"probability", "label", "logit"} or (previous.is_output and label in ("0", "1"))
    return bool(is_class) and not parse_name(" ".join(after)).rest


def _find_common_prefix(texts: Sequence[str]) -> str:
    first, last = min(texts), max(texts)
    length = next((position for position, char in enumerate(first) if char != last[position]), len(first))
    return first[:length]


def _strip_common_parts(columns: Sequence[str]) -> list[str]:
    prefix = _find_common_prefix(columns)
    suffix = _find_common_prefix([column[::-1] for column in columns])[::-1]
    are_numbered = all(column.removeprefix(prefix).removesuffix(suffix).isdecimal() for column in columns)
    # Only whole words are common: prob_cat and prob_cow share prob_, not prob_c.
    prefix = re.sub(r"\d+$" if are_numbered else r"[^\W_]+$", "", prefix)
    suffix = re.sub(r"^[^\W_]+", "", suffix)
    parts = [format_label(column.removeprefix(prefix).removesuffix(suffix)) for column in columns]
    return parts if all(parts) and len(set(parts)) == len(parts) else list(columns)


def _read_as_positions(names: list[str], truth: Labels) -> Array | None:
    """Return the columns' positions where they are numbered, but not by the labels."""
    numbers, keys = _parse_indices(names), _collect_keys(names)
    if not numbers or sorted(numbers) != list(range(min(numbers), min(numbers) + len(names))):
        return None
    unmatched_rows = sum(rows for key, rows in truth.rows_by_key.items() if key not in keys)
    is_shifted = truth.are_indices and len(truth.keys) == len(names) and truth.keys != keys
    return np.array(numbers) - min(numbers) if is_shifted or unmatched_rows * 2 > len(truth.codes) else None


def _infer_numbering(
    classes: Sequence[str], labels: Labels, top_columns: Array, checks: list[Check], true_names: Sequence[str] = ()
) -> Numbering | None:
    """Return how the labels count through the classes. None where they are not such indices."""
    names = {*labels.names, *true_names}
    if _collect_keys(names) & _collect_keys(classes) or _are_yes_or_no(classes, labels) or not labels.are_indices:
        return None
    indices = _parse_indices(names)
    if not (starts := _find_starts(indices, len(classes))):
        return None
    numberings = [(list(order), start) for order in (classes, sorted(classes)) for start in starts]
    has_every_class = true_names and len(set(indices)) == len(classes)
    if has_every_class and (shown := _order_by_predictions(top_columns, len(classes), labels, sort_labels(names))):
        by_index = sorted(range(len(classes)), key=lambda column: parse_index(shown[column]) or 0)
        numberings.append(([classes[column] for column in by_index], starts[0]))
    candidates = [name_indices(labels, *numbering) for numbering in numberings]
    agreements = [_measure_agreement(classes, top_columns, named) for named in candidates]
    if len(classes) == 2 and len(top_columns) >= 30 and max(agreements) < 0.35:
        raise InputError(
            f"The labels are numbers, and it is not clear which of the scored classes ({quote_list(classes)}) is 1. "
            "Write the labels as class names, or list the classes in their order.",
            "classes",
        )
    order, start = numberings[_choose_first_good(agreements)]
    finding = f"Read the labels as positions among the score columns, from {start}: {quote_list(order)}."
    checks.append(Check("info", finding, _LIST_THEM, "classes"))
    return order, start


def _are_yes_or_no(classes: Sequence[str], labels: Labels) -> bool:
    has_both_sides = len(classes) == 2 and set(map(get_polarity, classes)) == {True, False}
    return has_both_sides and None not in map(get_polarity, labels.names)


def _translate_labels(classes: Sequence[str], labels: Labels, numbering: Numbering | None) -> Labels:
    """Return the labels under the names of the score columns' classes."""
    if numbering is not None:
        return name_indices(labels, *numbering)
    if _are_yes_or_no(classes, labels) and not labels.keys <= _collect_keys(classes):
        sides = {get_polarity(name): name for name in classes}
        return labels.renamed([sides[get_polarity(name)] for name in labels.names])
    if not labels.keys & _collect_keys(classes):
        raise InputError(
            f"The labels ({quote_list(labels.sorted_names, 4)}) match none of the classes that the scores are "
            f"named for ({quote_list(classes, 4)}). Name the score columns after the classes, like prob_cat."
        )
    return labels


def _order_classes(
    top_columns: Array, width: int, truth: Labels, pred: Labels | None, checks: list[Check]
) -> list[str]:
    """Return the classes of columns that have no names."""
    sources = [truth] if pred is None else [pred, truth]  # the later one's spelling wins
    if pred is not None and truth.are_indices != pred.are_indices:
        sources = [labels for labels in sources if not labels.are_indices]
    stated = {position: name for labels in sources for name, position in labels.positions.items()}
    if stated and max(stated) < width:
        counts_from_zero = all(name == str(column) for column, name in stated.items())
        defaults = [str(column) if counts_from_zero else f"class {column + 1}" for column in range(width)]
        return [stated.get(column, default) for column, default in enumerate(defaults)]
    known = sort_labels({normalize_label(name): name for labels in sources for name in labels.names}.values())
    from_zero = [str(column) for column in range(width)]
    orders = _list_usual_orders(known, width)
    if not orders and truth.are_indices:  # further numbers may be for classes that the model does not know
        share_scored = sum(truth.rows_by_key[key] for key in from_zero) / len(truth.codes)
        least = min(1.5 / width, 0.6) * (share_scored if truth.keys.issuperset(from_zero) else 1)
        orders += [from_zero] if _measure_agreement(from_zero, top_columns, truth) > least else []
    # The model's predictions show the order; the truth only chooses between counting from 0 and from 1.
    judge = pred if pred is not None and pred in sources else truth
    if judge is pred and (shown := _order_by_predictions(top_columns, width, judge, known)):
        orders.append(shown)
    if not orders:
        message = f"The scores have {width} columns without class names, and the labels have {len(known)} classes"
        remedy = "Name a column after each class, like prob_cat, or list the classes in order."
        raise InputError(f"{message} ({quote_list(known, 4)}). {remedy}", "classes")
    agreements = [_measure_agreement(order, top_columns, judge) for order in orders]
    # Labels that are the largest column in every row outweigh custom.
    order = orders[agreements.index(1.0) if judge is pred and 1.0 in agreements else _choose_first_good(agreements)]
    if list(map(normalize_label, order)) != from_zero:
        is_confirmed = judge is pred and max(agreements) > 0.9
        reason = "as the predicted labels show" if is_confirmed else "in sorted order"
        finding = f"Took the score columns for the classes {quote_list(order)}, {reason}."
        checks.append(Check("info", finding, _LIST_THEM, "classes"))
    return order


def _list_usual_orders(known: list[str], width: int) -> list[list[str]]:
    indices = _parse_indices(known)
    if len(indices) == len(known) and (starts := _find_starts(indices, width)):
        return [[str(start + column) for column in range(width)] for start in starts]
    return [known] if len(known) == width else []


def _order_by_predictions(top_columns: Array, width: int, pred: Labels, known: list[str]) -> list[str] | None:
    """Return the label that goes with each column where it is the largest, if that is nearly always the same one."""
    pairs, counts = np.unique(top_columns.astype(np.int64) * len(pred.names) + pred.codes, return_counts=True)
    commonest_pair = {int(pairs[pair]) // len(pred.names): pair for pair in np.argsort(counts)}  # by column
    shown = {column: pred.names[pairs[pair] % len(pred.names)] for column, pair in commonest_pair.items()}
    is_consistent = counts[list(commonest_pair.values())].sum() >= 0.95 * len(top_columns)
    placed = _collect_keys(shown.values())
    spare = [name for name in known if normalize_label(name) not in placed]
    if not is_consistent or len(set(shown.values())) < len(shown) or len(shown) + len(spare) > width:
        return None
    if spare and len(shown) + 1 < width:  # several columns are never the largest, so which is whose is unknown
        return None
    return [shown.get(column, spare[0] if spare else f"class {column}") for column in range(width)]


def _correct_names(classes: list[str], top: Array, truth: Labels, pred: Labels, checks: list[Check]) -> list[str]:
    """Return the classes in another order, where the predicted labels and the truth both contradict the names."""
    rows = sample_rows(len(top), 20_000)
    shown = _order_by_predictions(top[rows], len(classes), pred.take(rows), classes) or classes
    named, moved = (_measure_agreement(order, top[rows], truth.take(rows)) for order in (classes, shown))
    if len(rows) < 30 or moved < named + 0.1 or not np.ptp(top) or _collect_keys(shown) != _collect_keys(classes):
        return classes
    finding = f"Despite their names, took the score columns for {quote_list(shown)}, as the predicted labels show."
    checks.append(Check("info", finding, "To go by the names, list the classes.", "classes"))
    return shown


def _measure_agreement(order: Sequence[str], top_columns: Array, labels: Labels) -> float:
    """Return the share of rows whose label is the class of their largest score."""
    columns = {normalize_label(name): column for column, name in enumerate(order)}
    label_columns = labels.spread([columns.get(key, -1) for key in labels.key_per_name], -1, np.int32)
    return float(np.mean(label_columns == top_columns))


def _choose_first_good(agreements: list[float]) -> int:
    """Return the index of the most usual reading, unless another agrees far better."""
    return next(index for index, agreement in enumerate(agreements) if agreement >= max(agreements) - 0.3)
