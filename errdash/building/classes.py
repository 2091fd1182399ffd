"""Makes one list of classes out of the truth's, the predictions' and the score columns' ways of naming them."""

from collections.abc import Sequence
from itertools import count

from errdash.metrics.arrays import Array
from errdash.problems import Check, InputError
from errdash.schema.columns import too_many_classes
from errdash.schema.labels import (
    Labels,
    choose_code_type,
    get_polarity,
    name_indices,
    normalize_label,
    parse_index,
    sort_labels,
    strip_placeholders,
)
from errdash.tables import limits
from errdash.tables.numbers import is_missing
from errdash.wording import inflect, quote_list, quoted

_IGNORE_INDEX = "-100"  # PyTorch's mark for a row without a label
_NEVER_CLASSES = ("nan", "<na>", "nat", "#n/a")


def without_missing_words(
    truth: Labels, pred: Labels | None, scored: Sequence[str], has_scores: bool, checks: list[Check]
) -> tuple[Labels, Labels | None]:
    """NA and None are classes where the model scores or rightly predicts them; otherwise they mark a gap."""
    names = {*truth.names, *(pred.names if pred else ())}
    doubtful = set(filter(is_missing, names))
    ordinary = names - doubtful

    def is_class(word: str) -> bool:
        if normalize_label(word) in map(normalize_label, scored):
            return True
        if normalize_label(word) in _NEVER_CLASSES:
            return False
        if pred is not None and word in truth.names and word in pred.names:
            is_true, is_said = truth.codes == truth.names.index(word), pred.codes == pred.names.index(word)
            if (is_true & is_said).any() and (has_scores or (is_true != is_said).any()):
                return True
        if word == "-":
            return "+" in names
        plain_words = not any(parse_index(name) is not None or get_polarity(name) is not None for name in ordinary)
        spoken = normalize_label(word) in ("none", "missing", "nil")
        return spoken and plain_words and not scored and (pred is not None or len(ordinary) < 2)

    gaps = {word for word in doubtful if not is_class(word)}
    if _IGNORE_INDEX in truth.names and all(name == _IGNORE_INDEX or name.isdecimal() for name in ordinary):
        gaps |= set() if pred and _IGNORE_INDEX in pred.names else {_IGNORE_INDEX}
    if kept := sorted(doubtful - gaps - {"-"}):
        finding = f"Read {quote_list(kept)} as {inflect(kept, 'a class', 'classes')}."
        checks.append(Check("info", finding, "Where a label is missing, empty the cell."))
    if gaps:
        remedy = f"If {inflect(gaps, 'it', 'one')} is a class, rename it."
        checks.append(Check("info", f"Read {quote_list(sorted(gaps))} as a missing label.", remedy))

    def cleaned(labels: Labels) -> Labels:
        return labels.renamed([None if name in gaps else name for name in labels.names]) if gaps else labels

    return cleaned(truth), None if pred is None else cleaned(pred)


def bridge(truth: Labels, pred: Labels, class_list: Sequence[str] | None, checks: list[Check]) -> tuple[Labels, Labels]:
    """Where truth and predictions share no label, translates one into the other's terms, or asks."""
    if truth.positions and pred.positions:  # Weka may cut one name to different lengths
        by_position = {position: name for name, position in truth.positions.items()}
        return truth, pred.renamed([by_position.get(pred.positions.get(name, -1), name) for name in pred.names])
    truth, pred = strip_placeholders(truth, pred.keys), strip_placeholders(pred, truth.keys)
    if truth.keys & pred.keys:
        _point_out_unshared(truth, pred, checks)
        return truth, pred
    if class_list and truth.are_indices != pred.are_indices:
        return name_indices(truth, class_list), name_indices(pred, class_list)
    sides = {get_polarity(name): name for name in truth.names}
    both = truth.names + pred.names
    if None not in map(get_polarity, both) and len(sides) == len(truth.keys) and len(pred.keys) <= 2 < len(set(both)):
        said = [sides.get(get_polarity(name), name) for name in pred.names]
        pairs = ", ".join(f"{quoted(old)} as {quoted(new)}" for old, new in zip(pred.names, said, strict=True))
        checks.append(Check("info", f"Read the predicted {pairs}.", "If that is wrong, write both columns alike."))
        return truth, pred.renamed(said)
    if len(set(both)) > 3 or truth.are_indices != pred.are_indices:
        raise InputError(
            f"The truth ({quote_list(sort_labels(truth.names), 4)}) and the predictions "
            f"({quote_list(sort_labels(pred.names), 4)}) have no label in common. "
            "Write both with the same class names, or choose the prediction column.",
            "pred",
        )
    return truth, pred


def _point_out_unshared(truth: Labels, pred: Labels, checks: list[Check]) -> None:
    """A label that is often predicted and never true suggests two codings, such as 0..2 against 1..3."""
    strange = pred.outside(truth)
    if not strange or len(truth.keys) < 2:
        return
    rows = pred.support[strange].sum()
    unsaid = sort_labels(truth.names[code] for code in truth.outside(pred))
    finding = f"The truth never holds the predicted {quote_list(sort_labels(pred.names[code] for code in strange))}"
    finding += f", and {quote_list(unsaid)} {inflect(unsaid, 'is', 'are')} never predicted." if unsaid else "."
    remedy = "Those rows count as errors. If the two columns name the classes differently, write them alike."
    checks.append(Check("warning" if unsaid and rows * 20 >= len(pred.codes) else "info", finding, remedy))


class Classes:
    """The classes in their order, with labels that differ only in case, spacing or Unicode form merged."""

    def __init__(self, truth: Labels, pred: Labels | None, scored: Sequence[str], checks: list[Check]) -> None:
        columns = [truth] if pred is None else [truth, pred]
        names = set(scored).union(*(labels.names for labels in columns))
        keys = set(map(normalize_label, scored)).union(*(labels.keys for labels in columns))
        if len(keys) > limits.MAX_CLASSES:
            raise too_many_classes("The file")
        shown = _shown_as(columns, scored, checks) if len(keys) < len(names) else {}
        self.names = tuple(sort_labels(set(shown.values()) or names))
        self._codes = dict(zip(self.names, count()))
        self._codes |= {name: self._codes[as_shown] for name, as_shown in shown.items()}

    def code(self, name: str) -> int:
        return self._codes[name]

    def codes(self, labels: Labels) -> Array:
        if labels.names == self.names[: len(labels.names)] and labels.codes.dtype == choose_code_type(len(self.names)):
            return labels.codes
        return labels.spread([self._codes[name] for name in labels.names], -1, choose_code_type(len(self.names)))


def _shown_as(columns: Sequence[Labels], scored: Sequence[str], checks: list[Check]) -> dict[str, str]:
    """Each label's class, in the commonest spelling of the first column that has it."""
    ranked = dict.fromkeys(name for labels in columns for name in _commonest_first(labels))
    spellings: dict[str, list[str]] = {}
    for name in dict.fromkeys([*ranked, *scored]):
        spellings.setdefault(normalize_label(name), []).append(name)
    own_column, in_truth = set(scored), set(columns[0].names)
    only_scored = own_column.difference(ranked)
    is_alphabet = sum(len(folded) == 1 and folded.isalpha() for folded in spellings) > 4
    shown: dict[str, str] = {}
    merged, apart = [], []
    for folded, alike in spellings.items():
        if len(alike) == 1:
            shown[alike[0]] = alike[0]
            continue
        letters = is_alphabet and len(folded) == 1 and len(in_truth.intersection(alike)) > 1
        if letters or len(own_column.intersection(alike)) > 1:
            apart += alike
            shown.update(zip(alike, alike, strict=True))
        else:
            merged += [alike] if len(set(alike) - only_scored) > 1 else []
            shown.update(dict.fromkeys(alike, folded if folded in ranked and folded.isdecimal() else alike[0]))
    if merged:
        examples = "; ".join(quote_list(alike) for alike in merged[:3]) + ("; and more" if len(merged) > 3 else "")
        checks.append(Check("info", f"Merged labels written differently: {examples}.", "If they differ, rename one."))
    if apart:
        finding = f"Labels that differ only in case are kept apart: {quote_list(apart)}."
        checks.append(Check("info", finding, "If they are one class, write them alike."))
    return shown


def _commonest_first(labels: Labels) -> list[str]:
    return [name for _, name in sorted(zip((-labels.support).tolist(), labels.names, strict=True))]
