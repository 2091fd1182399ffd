"""Finds the true labels."""

import re

import numpy as np

from errdash.reading.checks import listed, quoted
from errdash.reading.class_names import ClassFinder, tokens
from errdash.reading.detection.search import Search
from errdash.reading.labels import polarity
from errdash.reading.measures import auc, in_unit_range, is_zero_or_one
from errdash.reading.names import suggests_outcome, words
from errdash.reading.roles import CHOOSE_PREDICTION, CHOOSE_TRUTH

SAME_CLASSES = 0.7
REGRESSION = "This looks like regression, and errdash judges classifiers only."
_IF_NOT = f"If it is not: {CHOOSE_TRUTH[0].lower()}{CHOOSE_TRUTH[1:]}."


def named_predictions(search: Search) -> list[str]:
    """Columns of labels that are named like predictions, but not like second choices."""
    return [
        column
        for column in search.free_outputs()
        if (name := search.name(column)).kinds & {"prediction", "top"}
        and ("prediction" in name.kinds or "label" in name.kinds)
        and (not name.is_score or (name.kinds & {"label", "decision"} and not search.is_number(column)))
        and not re.search(r"\b(top [2-9]|second|2 nd|runner)\b", " ".join(words(column)))
        and not suggests_outcome(column)
        and search.is_label(column)
    ]


def find_truth(search: Search) -> None:
    free = [column for column in search.free() if column in search.from_truth_file or not search.from_truth_file]
    if search.from_truth_file and len(free) == 1:
        search.assign(truth=free[0])
        return
    free = [column for column in free if not search.name(column).is_output or _is_scored_truth(search, column)]
    candidates = [column for column in free if search.is_label(column) or _is_one_hot_block(search, column)]
    predictions = [search.roles.pred] if search.roles.pred else named_predictions(search)
    if not predictions and (predicted := _label_beside_its_confidence(search, candidates)):
        search.assign(pred=predicted)
        finding = f"Took {quoted(predicted)} for the predicted label: the score beside it reads as a confidence."
        search.say("info", finding, f"If it is not: {CHOOSE_PREDICTION[0].lower()}{CHOOSE_PREDICTION[1:]}.")
        candidates.remove(predicted)
        predictions = [predicted]

    def fits(column: str) -> bool:
        return search.is_block(column) or any(search.overlap(column, other) >= SAME_CLASSES for other in predictions)

    claims = {column: _claim(search, column, predictions) for column in candidates}
    fitting = [column for column in candidates if fits(column)]
    plain = [column for column in candidates if claims[column] >= 2]
    named = [column for column in candidates if claims[column]]
    if not plain and (one_hot := _one_hot_columns(search, candidates)):
        search.assign(one_hot=one_hot)
    elif chosen := [c for c in fitting if claims[c]] or [c for c in plain if claims[c] == 3]:
        _take_by_name(search, chosen, claims)
    elif not _take_by_values(search, fitting or _naming_scores(search, candidates), predictions, bool(plain)):
        _refuse_regression(search, free)
        if plain or (named and not predictions):
            _take_by_name(search, plain or named, claims)
        else:
            _take_last_resort(search, free, candidates)


def _is_scored_truth(search: Search, column: str) -> bool:
    """true_output, but not prob_true."""
    return "truth" in search.name(column).kinds and words(column)[-1] in ("output", "outputs", "decision")


def _is_one_hot_block(search: Search, column: str) -> bool:
    sample = search.values.sample(column)
    return search.is_block(column) and sample is not None and sample.ndim == 2 and is_zero_or_one(sample)


def _claim(search: Search, column: str, predictions: list[str]) -> int:
    """3 for y_true, 2 for label, 1 for actual_species, 0 for a name that says nothing."""
    name = search.name(column)
    outputs = [*predictions, *(other for other in search.free_outputs() if search.name(other).is_output)]
    if name.rest and any(search.name(output).rest == name.rest for output in outputs[:20]):
        return 3 if "truth" in name.kinds else 1  # Churn beside prediction(Churn)
    if not name.kinds & {"truth", "label"}:
        return 0
    return 1 if name.rest else 3 if "truth" in name.kinds else 2


def _take_by_name(search: Search, columns: list[str], claims: dict[str, int]) -> None:
    best = [column for column in columns if claims[column] == max(claims[column] for column in columns)]
    scalars = [column for column in best if not search.is_block(column)] or best
    if len(scalars) > 1 and (search.is_block(scalars[0]) or not search.are_recodings(scalars)):
        raise search.question(f"{listed(scalars)} could each be the true label. {CHOOSE_TRUTH}.")
    # Of label and label_name, the one that the score columns are named after.
    column = (_naming_scores(search, scalars) or sorted(scalars, key=lambda c: not search.is_number(c)))[0]
    search.assign(truth=column)
    rivals = [c for c in columns if c not in best and claims[c] >= 2 and not search.is_block(c)]
    if claims[column] == 1:
        search.say("info", f"Took {quoted(column)} for the truth, by its name.", _IF_NOT)
    elif rivals and named_predictions(search) and not search.is_block(column):
        if not search.are_recodings([column, *rivals]):
            search.say("warning", f"Took {quoted(column)} for the truth, not {listed(rivals)}.", _IF_NOT)


def _take_by_values(search: Search, columns: list[str], predictions: list[str], has_named_rival: bool) -> bool:
    """A column with the model's classes is the truth, but any yes-or-no feature has the classes 0 and 1."""
    columns = [column for column in columns if not search.is_block(column) and not suggests_outcome(column)]
    if predictions:
        columns = [c for c in columns if not _is_generic(search, c) or _kappa(search, c, predictions[0]) > 0.1]
    if not columns or (has_named_rival and all(_is_generic(search, column) for column in columns)):
        return False
    if len(columns) > 1 and not search.are_recodings(columns):
        raise search.question(f"{listed(columns)} could each be the true label. {CHOOSE_TRUTH}.")
    search.assign(truth=columns[0])
    finding = f"Took {quoted(columns[0])} for the truth: it holds the classes that the model predicts."
    search.say("warning" if _is_generic(search, columns[0]) else "info", finding, _IF_NOT)
    return True


def _is_generic(search: Search, column: str) -> bool:
    labels = search.values.sample_labels(column)
    return labels.are_indices or all(polarity(name) is not None for name in labels.names)


def _kappa(search: Search, column: str, other: str) -> float:
    first, second = search.keys(column), search.keys(other)
    by_chance = np.mean(
        [np.mean(first == np.roll(second, shift)) for shift in np.linspace(1, len(first), 20, dtype=int)]
    )
    return float((np.mean(first == second) - by_chance) / max(1 - by_chance, 1e-9))


def _naming_scores(search: Search, columns: list[str]) -> list[str]:
    """The columns whose classes turn up in the names of the scores."""
    scores = [column for column in search.values.sheet.frame.columns if search.is_fractional(column)]
    found = []
    for column in columns[:100]:
        if search.is_block(column) or (labels := search.values.sample_labels(column)).are_indices:
            continue
        finder = ClassFinder(labels.names)
        named = {
            label
            for score in scores
            for template, label in finder.templates(score).items()
            if search.name(score).is_output or template == ((), ())
        }
        if named and len(named) * 2 >= len(labels.names):
            found.append(column)
    return found


def _label_beside_its_confidence(search: Search, candidates: list[str]) -> str | None:
    """Hugging Face and PyCaret write the prediction as `label`, with its probability as `score`."""
    labels = [column for column in candidates if words(column)[-1:] == ("label",) and not search.is_block(column)]
    labels = [column for column in labels if search.name(column).kinds == {"label"}]
    outputs = [column for column in search.free_outputs() if search.name(column).is_output]
    if search.from_truth_file or len(outputs) != 1 or not search.is_number(outputs[0]):
        return None
    labels = [column for column in labels if search.name(column).rest == search.name(outputs[0]).rest]
    if not labels or not search.name(outputs[0]).kinds & {"score", "confidence"}:
        return None
    column = min(labels, key=lambda label: abs(search.free().index(label) - search.free().index(outputs[0])))
    score, classes = search.values.sample_matrix(outputs), len(search.values.sample_labels(column).names)
    return column if in_unit_range(score) and (classes > 2 or np.nanmin(score) >= 0.5) else None


def _one_hot_columns(search: Search, candidates: list[str]) -> tuple[str, ...]:
    """0/1 columns such as true_cat and true_dog, or named for the same classes as the scores."""
    flags = [
        c
        for c in candidates
        if not search.is_block(c) and (s := search.values.sample(c)) is not None and is_zero_or_one(s)
    ]
    scored = {search.name(column).rest for column in search.free_outputs() if search.name(column).is_output} - {()}
    groups: dict[object, list[str]] = {}
    for column in flags:
        name = search.name(column)
        if name.kinds & {"truth", "label"} or name.rest in scored or search.from_truth_file:
            groups.setdefault(name.kinds & {"truth", "label"}, []).append(column)
    group = max(groups.values(), key=len, default=[])
    if len(group) < 2 or (search.are_recodings(group) and len({tokens(column) for column in group}) > 2):
        return ()
    exclusive = (search.values.sample_matrix(group).sum(axis=1) <= 1).all()
    # Several at once is multi-label only if each has a score; otherwise they are rival truths.
    scores = [
        column for column in search.free_outputs() if search.is_fractional(column) or search.name(column).is_output
    ]
    return tuple(group) if exclusive or len(scores) >= len(group) or any(map(search.is_block, scores)) else ()


def _refuse_regression(search: Search, free: list[str]) -> None:
    numeric = [c for c in free if search.name(c).is_plain_role and search.is_fractional(c) and not search.is_label(c)]
    strong = [column for column in numeric if "truth" in search.name(column).kinds]
    rivals = [column for column in free if search.name(column).is_plain_role and search.is_label(column)]
    outputs = [column for column in search.free_outputs() if search.name(column).is_output]
    if (strong or numeric) and outputs and not rivals:
        search.assign(truth=(strong or numeric)[0])  # reading it as labels explains what is wrong with it


def _take_last_resort(search: Search, free: list[str], candidates: list[str]) -> None:
    if search.roles.truth:
        return
    sheet = search.values.sheet
    others = [column for column in search.free() if column not in candidates] + list(search.roles.score_columns)
    has_output = search.roles.pred or others
    if len(candidates) == 1 and has_output and all(search.is_fractional(c) for c in free if c not in candidates):
        search.assign(truth=candidates[0])
        finding = f"Took {quoted(candidates[0])} for the truth: it is the only column of labels."
        search.say("warning", finding, _IF_NOT)
    elif len(candidates) == 2 and set(candidates) <= sheet.unnamed and (pair := _truth_then_pred(search, candidates)):
        search.assign(truth=pair[0], pred=pair[1])
        finding = (
            f"Took {quoted(pair[0])} for the truth and {quoted(pair[1])}, which follows the scores, for the prediction."
        )
        search.say("warning", finding, _IF_NOT)
    elif search.from_truth_file:
        raise search.question(
            f"It is not clear which column of the truth file holds the true labels. {CHOOSE_TRUTH} from {listed(free, 20)}."
        )
    else:
        raise search.question(
            f"Found no column with the true labels among {listed(sheet.columns, 20)}. "
            f"{CHOOSE_TRUTH}, or add a file that holds them (--truth-file FILE)."
        )


def _truth_then_pred(search: Search, pair: list[str]) -> tuple[str, str] | None:
    """Of two nameless label columns, the prediction is the one that the scores decide."""
    scores = [column for column in search.free() if search.is_fractional(column) and not search.is_block(column)]
    if not scores or any(map(search.is_block, pair)):
        return None
    matrix = search.values.sample_matrix(scores)

    def is_decided(column: str) -> bool:
        codes = search.values.sample_labels(column).codes
        if len(scores) > 1:
            return len(np.unique(np.column_stack([codes, matrix.argmax(axis=1)]), axis=0)) == len(np.unique(codes))
        return codes.max() == 1 and auc(matrix[:, 0], codes == 1) in (0, 1)

    first, second = map(is_decided, pair)
    return None if first == second else (pair[0], pair[1]) if second else (pair[1], pair[0])
