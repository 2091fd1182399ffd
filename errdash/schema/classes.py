"""Makes one list of classes out of the truth's, the predictions' and the score columns' ways of naming them."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse

import numpy as np
import pandas as pd

from errdash.data.dataset import Dataset, class_totals
from errdash.data.layout import LabelColumns
from errdash.data.text_type import TEXT
from errdash.metrics.arrays import Array, blocks
from errdash.problems import Check, InputError, Remark
from errdash.schema.assignment import Roles
from errdash.schema.class_numbers import UnclearNumbers, list_likely_orders, match_by_meaning
from errdash.schema.columns import too_many_classes
from errdash.schema.labels import (
    Labels,
    find_label,
    format_label,
    get_polarity,
    name_indices,
    normalize_label,
    parse_index,
    read_labels,
    sort_labels,
    strip_placeholders,
)
from errdash.schema.names import parse_name, split_words
from errdash.schema.score_classes import infer_score_classes, name_indices_from_list, order_stated_classes
from errdash.tables import limits
from errdash.tables.numbers import is_missing
from errdash.wording import inflect, quote_list, quoted

CONVENTIONAL_POSITIVES = ("1", "true", "yes", "positive")

_NO_LABEL_MARKS = ("-1", "-100")  # scikit-learn's and PyTorch's marks for a row without a label
_NEVER_CLASSES = ("nan", "<na>", "nat", "#n/a")
_OPPOSITES = [("0", "1"), ("False", "True"), ("no", "yes"), ("negative", "positive"), ("neg", "pos"), ("-1", "1")]
_ERROR_WORD = re.compile(r"wrong|err|errors?|incorrect|mistakes?|misclassified|fail(ed|ure)?|hallucinat\w+")


@dataclass(frozen=True)
class Naming:
    """The classes in their order, and which of them each score and each written label stands for."""

    classes: tuple[str, ...]
    scored: tuple[str, ...]  # the class of each position, where there is a score a class
    truth: LabelColumns
    pred: LabelColumns | None
    unknown: tuple[str, ...] = ()  # the last of the classes, which are not the model's


def settle_classes(
    roles: Roles,
    written_truth: Labels,
    written_pred: Labels | None,
    checks: list[Check],
    *,
    scores: Array | None,
    score_names: Sequence[str] | None,
    class_list: Sequence[str] | None,
    positive: str | None,
) -> Naming:
    """Return how a model's columns name its classes. No row has a gap, and `class_list` is the file's own list."""
    truth, pred = written_truth, written_pred
    scored = list(_read_listed_classes(roles.classes)) if roles.classes else []
    width, top_columns = 0, None
    if scores is not None and scores.ndim > 1:
        width, top_columns = scores.shape[-1], (scores if scores.ndim == 2 else scores.mean(axis=1)).argmax(axis=1)
    if top_columns is not None and not scored:
        scored, truth, pred = infer_score_classes(score_names, top_columns, width, truth, pred, checks)
    else:
        if scored:
            truth, pred = name_indices_from_list(scored, truth, pred, top_columns)
        if pred is not None:
            truth, pred = _translate_predictions(roles, truth, pred, class_list, checks)
        if width:
            scored = order_stated_classes(score_names, width, scored)
        elif scores is not None and not roles.confidence and len(scored) < 2:
            scored = _guess_unseen_class(roles.score_columns[0], truth, pred, roles.score_label or positive)

    class_of = _merge_spellings([truth] if pred is None else [truth, pred], scored, checks)
    classes = tuple(sort_labels(set(class_of.values())))
    scored_classes = tuple(class_of[name] for name in scored) if width else ()
    orders = (scored_classes, roles.classes, classes)
    truth_columns = LabelColumns(roles.truth_columns, _list_meanings(written_truth, truth, class_of, orders))
    pred_columns = None
    if roles.pred and written_pred and pred:
        pred_columns = LabelColumns((roles.pred,), _list_meanings(written_pred, pred, class_of, orders))
    return Naming(classes, scored_classes, truth_columns, pred_columns)


def set_unknown_classes(naming: Naming, labels: Sequence[str], own: Collection[str]) -> Naming:
    """Return the naming with these further true labels as unknown, and any class that the model does not `own`."""
    own_keys = set(map(normalize_label, (*own, *(naming.pred.meanings.values() if naming.pred else ()))))
    known = [name for name in naming.classes if normalize_label(name) in own_keys]
    if len(known) < 2:
        known = list(naming.classes)
    spellings = {normalize_label(name): name for name in reversed(labels)}
    meanings = {name: spellings[normalize_label(name)] for name in labels}
    unknown = tuple(sort_labels({*naming.classes, *meanings.values()}.difference(known)))
    truth = replace(naming.truth, meanings={**naming.truth.meanings, **meanings})
    return replace(naming, classes=(*known, *unknown), truth=truth, unknown=unknown)


def drop_missing_words(
    truth: Labels,
    pred: Labels | None,
    scored: Sequence[str],
    checks: list[Check],
    *,
    has_scores: bool,
    unknown: Collection[str],
) -> tuple[Labels, Labels | None]:
    """NA and None are classes where the model scores or rightly predicts them; otherwise they mark a gap."""
    names = {*truth.names, *(pred.names if pred else ())}
    doubtful = set(filter(is_missing, names)).difference(unknown)
    ordinary = names - doubtful

    def is_class(word: str) -> bool:
        if normalize_label(word) in map(normalize_label, scored):
            return True
        if normalize_label(word) in _NEVER_CLASSES:
            return False
        if pred is not None and word in truth.names and word in pred.names:
            is_true, is_predicted = truth.codes == truth.names.index(word), pred.codes == pred.names.index(word)
            if (is_true & is_predicted).any() and (has_scores or (is_true != is_predicted).any()):
                return True
        if word == "-":
            return "+" in names
        are_words = not any(parse_index(name) is not None or get_polarity(name) is not None for name in ordinary)
        is_word = normalize_label(word) in ("none", "missing", "nil")
        return is_word and are_words and not scored and (pred is not None or len(ordinary) < 2)

    gaps = {word for word in doubtful if not is_class(word)}
    if kept := sorted(doubtful - gaps - {"-"}):
        finding = f"Read {quote_list(kept)} as {inflect(kept, 'a class', 'classes')}."
        checks.append(Check("info", finding, "Where a label is missing, empty the cell."))
    if not gaps:
        return truth, pred
    remedy = f"If {inflect(gaps, 'it', 'one')} is a class, rename it."
    checks.append(Check("info", f"Read {quote_list(sorted(gaps))} as a missing label.", remedy))

    def drop_gaps(labels: Labels) -> Labels:
        return labels.renamed([None if name in gaps else name for name in labels.names])

    return drop_gaps(truth), pred and drop_gaps(pred)


def drop_no_label_marks(truth: Labels, known: Collection[str], width: int, checks: list[Check]) -> Labels:
    """A truth of -1 or -100 is no class, unless it is among the labels `known` from predictions and score columns.

    `width` is the number of classes that have a score each, or 0.
    """
    marks = [name for name in _NO_LABEL_MARKS if name in truth.names and name not in known]
    if not marks:
        return truth
    others = [name for name in truth.names if name not in _NO_LABEL_MARKS and not is_missing(name)]
    is_scale = any((parse_index(name) or 0) < 0 for name in others)
    # Beside one other label, -1 is the other side. The model may also have a place for it under another name.
    is_renamed = set(others) == {"0", "1"} and len(set(filterfalse(is_missing, known))) == 3
    has_place = width == len(others) + 1 and set(others) == set(map(str, range(width - 1)))
    if len(others) < 2 or is_renamed or has_place:
        marks = [name for name in marks if name != "-1"]
    if is_scale or not marks:
        return truth
    finding = f"Read the true label {quote_list(marks)} as a missing label, since the model knows no such class."
    checks.append(Check("info", finding, "If it is a class, list it among the classes.", "classes"))
    return truth.renamed([None if name in marks else name for name in truth.names])


def marks_errors(column: str, grades: Labels) -> bool:
    """Return whether a yes or a 1 means wrong, by the column's name. Words such as "correct" speak for themselves."""
    words = split_words(column)
    is_negated = bool({"no", "not", "non", "free"} & set(words))
    names_errors = any(map(_ERROR_WORD.fullmatch, words)) != is_negated
    return names_errors and any(get_polarity(name) is not None for name in grades.names)


def guess_positive(dataset: Dataset) -> int:
    single = dataset.output.single_score
    known, stated = dataset.known_classes, dataset.layout.scores
    scored = None if single is None else single.class_code
    if stated and stated.is_split_single and dataset.unknown_classes:
        scored = known.index(stated.classes[-1])
    return pick_positive(known, class_totals(dataset)[: len(known)], scored)


def pick_positive(classes: tuple[str, ...], totals: Array, scored: int | None = None) -> int:
    """Return the code of a conventional label, else of the scored one, else of the rarest."""
    folded = [label.casefold() for label in classes]
    for word in CONVENTIONAL_POSITIVES:
        if word in folded:
            return folded.index(word)
    if scored is not None:
        return scored
    return int(np.argmin(np.where(totals > 0, totals, np.inf)))


def _read_listed_classes(classes: tuple[str, ...]) -> tuple[str, ...]:
    """Return the user's classes in their order, spelled as a column of them would be."""
    names = read_labels(pd.Series(classes, dtype=TEXT)).names
    if len(names) < len(classes):
        raise InputError(f"The classes {quote_list(classes)} repeat or leave one empty. List each once.", "classes")
    return names


def _translate_predictions(
    roles: Roles, truth: Labels, pred: Labels, class_list: Sequence[str] | None, checks: list[Check]
) -> tuple[Labels, Labels]:
    """Where truth and predictions share no label, translate one into the other's terms, or ask."""
    if truth.positions and pred.positions:  # Weka may cut one name to different lengths
        by_position = {position: name for name, position in truth.positions.items()}
        return truth, pred.renamed([by_position.get(pred.positions.get(name, -1), name) for name in pred.names])
    truth, pred = strip_placeholders(truth, pred.keys), strip_placeholders(pred, truth.keys)
    if {truth.keys, pred.keys} == {frozenset({"0", "1"}), frozenset({"-1", "1"})}:
        # A margin classifier's -1 is the 0. An outlier detector's is the 1, which only the rows can show.
        sides = {get_polarity(name): name for name in truth.names}
        finding = "One of the truth and the predictions writes -1 where the other writes 0, so they are one class."
        checks.append(Check("info", finding, "If that is wrong, list the classes in the model's order.", "classes"))
        return truth, pred.renamed([sides[get_polarity(name)] for name in pred.names])
    if truth.keys & pred.keys:
        pred = _match_yes_and_no(truth, pred, checks)
        _report_unshared_labels(truth, pred, checks)
        return truth, pred
    if class_list and truth.are_indices != pred.are_indices:
        return name_indices(truth, class_list), name_indices(pred, class_list)
    sides = {get_polarity(name): name for name in truth.names}
    both = truth.names + pred.names
    if None not in map(get_polarity, both) and len(sides) == len(truth.keys) and len(pred.keys) <= 2 < len(set(both)):
        new_names = [sides.get(get_polarity(name), name) for name in pred.names]
        pairs = ", ".join(f"{quoted(old)} as {quoted(new)}" for old, new in zip(pred.names, new_names, strict=True))
        checks.append(Check("info", f"Read the predicted {pairs}.", "If that is wrong, write both columns alike."))
        return truth, pred.renamed(new_names)
    if meanings := match_by_meaning(truth.names, pred.names):
        pairs = ", ".join(f"{quoted(old)} as {quoted(new)}" for old, new in meanings.items())
        remedy = "If that is wrong, list the classes in the order of their numbers."
        checks.append(Check("info", f"Read the predicted {pairs}.", remedy, "classes"))
        return truth, pred.renamed([meanings[name] for name in pred.names])
    if len(set(both)) > 3 or truth.are_indices != pred.are_indices:
        raise _explain_unshared_labels(roles, truth, pred)
    return truth, pred


def _explain_unshared_labels(roles: Roles, truth: Labels, pred: Labels) -> InputError:
    if _is_free_text(truth) or _is_free_text(pred):
        return InputError(
            f"{quote_list(roles.truth_columns, 3)} and {quoted(roles.pred or '')} never match, and free text cannot be "
            "graded here. Add a column “correct” of 1 and 0, or choose short answers as the truth and the prediction.",
            "pred",
        )
    finding = (
        f"The truth ({quote_list(truth.sorted_names, 4)}) and the predictions "
        f"({quote_list(pred.sorted_names, 4)}) have no label in common."
    )
    if truth.are_indices != pred.are_indices:
        numbers, words = (truth, pred) if truth.are_indices else (pred, truth)
        return UnclearNumbers(finding, list_likely_orders(numbers, words))
    return InputError(f"{finding} Write both with the same class names, or choose the prediction column.", "pred")


def _is_free_text(labels: Labels) -> bool:
    """Return whether the labels are sentences that seldom repeat."""
    return len(labels.names) > len(labels.codes) / 2 and np.median([len(name.split()) for name in labels.names]) > 3


def _match_yes_and_no(truth: Labels, pred: Labels, checks: list[Check]) -> Labels:
    """Return the predictions with "pos" as the truth's "positive", beside a class that both write alike."""
    unused = [truth.names[code] for code in truth.outside(pred) if not truth.names[code][-1].isdecimal()]
    sides = {get_polarity(name): name for name in unused if get_polarity(name) is not None}
    strange = [pred.names[code] for code in pred.outside(truth)]
    # One word must shorten the other: "no" is not "negative" among the answers to a question.
    new_names = {
        name: partner
        for name in strange
        if (partner := sides.get(get_polarity(name))) and normalize_label(name)[:3] == normalize_label(partner)[:3]
    }
    if not new_names:
        return pred
    pairs = ", ".join(f"{quoted(old)} as {quoted(new)}" for old, new in new_names.items())
    checks.append(Check("info", f"Read the predicted {pairs}.", "If that is wrong, write both columns alike."))
    return pred.renamed([new_names.get(name, name) for name in pred.names])


def _report_unshared_labels(truth: Labels, pred: Labels, checks: list[Check]) -> None:
    """A label that is often predicted and never true suggests two codings, such as 0..2 against 1..3."""
    strange = pred.outside(truth)
    if not strange or len(truth.keys) < 2:
        return
    is_often = pred.support[strange].sum() * 20 >= len(pred.codes)
    unused = sort_labels(truth.names[code] for code in truth.outside(pred))
    finding = f"The truth never holds the predicted {quote_list(sort_labels(pred.names[code] for code in strange))}"
    finding += f", and {quote_list(unused)} {inflect(unused, 'is', 'are')} never predicted." if unused else "."
    remedy = "Those rows count as errors. If the two columns name the classes differently, write them alike."
    checks.append(Check("warning" if unused and is_often else "info", finding, remedy))


def _guess_unseen_class(column: str, truth: Labels, pred: Labels | None, wanted: str | None) -> list[str]:
    """Return the second class of a two-class score, where the rows happen to hold only one."""
    if len(truth.keys | (pred.keys if pred else set())) > 1:
        return []
    only = truth.names[0]
    for pair in _OPPOSITES:
        for this, other in (pair, pair[::-1]):
            if only.casefold() == this.casefold():
                return [other.upper() if only.isupper() else other.capitalize() if only.istitle() else other]
    if wanted is not None and find_label([only], wanted) is None:
        return [format_label(wanted)]
    named = re.fullmatch(r"\.?(?:p|pred|prob|proba|probability)[_. ](.+)", column, re.IGNORECASE)
    if named and parse_name(named[1]).rest and normalize_label(named[1]) != normalize_label(only):
        return [named[1]]
    return [f"not {only}"]


def _merge_spellings(columns: Sequence[Labels], scored: Sequence[str], checks: list[Check]) -> dict[str, str]:
    """Return each label's class. Of labels that differ only in case or spacing, the commonest names it."""
    names = set(scored).union(*(labels.names for labels in columns))
    keys = set(map(normalize_label, scored)).union(*(labels.keys for labels in columns))
    if len(keys) > limits.MAX_CLASSES:
        raise too_many_classes("The file")
    class_of = {name: name for name in names}
    if len(keys) == len(names):
        return class_of
    ranked = dict.fromkeys(name for labels in columns for name in _sort_commonest_first(labels))
    spellings: dict[str, list[str]] = {}
    for name in dict.fromkeys([*ranked, *scored]):
        spellings.setdefault(normalize_label(name), []).append(name)
    in_scores, in_truth = set(scored), set(columns[0].names)
    is_alphabet = sum(len(key) == 1 and key.isalpha() for key in spellings) > 4
    merged, apart = [], []
    for key, alike in spellings.items():
        if len(alike) == 1:
            continue
        are_letters = is_alphabet and len(key) == 1 and len(in_truth.intersection(alike)) > 1
        if are_letters or len(in_scores.intersection(alike)) > 1:
            apart += alike
            continue
        class_of.update(dict.fromkeys(alike, key if key in ranked and key.isdecimal() else alike[0]))
        if sum(name in ranked for name in alike) > 1:
            merged.append(alike)
    if merged:
        examples = "; ".join(quote_list(alike) for alike in merged[:3]) + ("; and more" if len(merged) > 3 else "")
        checks.append(Check("info", f"Merged labels written differently: {examples}.", "If they differ, rename one."))
    if apart:
        finding = f"Labels that differ only in case are kept apart: {quote_list(apart)}."
        checks.append(Remark("info", finding, "If they are one class, write them alike."))
    return class_of


def _sort_commonest_first(labels: Labels) -> list[str]:
    return [name for _, name in sorted(zip((-labels.support).tolist(), labels.names, strict=True))]


def _list_meanings(
    written: Labels, renamed: Labels, class_of: Mapping[str, str], orders: Sequence[Sequence[str]]
) -> dict[str, str]:
    """Return the class that each written label stands for. `renamed` holds the same rows under their new names."""
    new_codes = np.full(len(written.names), -1)
    for block in blocks(len(written.codes)):
        new_codes[written.codes[block]] = renamed.codes[block]
        if new_codes.min() >= 0:
            break
    code_of = dict(zip(written.names, new_codes.tolist(), strict=True))
    meanings = {name: class_of[renamed.names[code_of[name]]] for name in written.sorted_names if code_of[name] >= 0}
    if all(name == meaning for name, meaning in meanings.items()) or None in map(parse_index, meanings):
        return meanings
    # Where the labels are places in a list of the classes, so are those that no row happened to have.
    numberings = ({str(at): name for at, name in enumerate(order, first)} for order in orders for first in (0, 1))
    return next((numbering for numbering in numberings if meanings.items() <= numbering.items()), meanings)
