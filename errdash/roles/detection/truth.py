"""Finds the true labels: by name where the values allow it, else by the classes that the model speaks of."""

import numpy as np

from errdash.roles.assignment import THE_PREDICTION, THE_TRUTH
from errdash.roles.class_names import ClassFinder
from errdash.roles.detection.agreement import is_decided_by, kappa, output_numbers
from errdash.roles.detection.predicted import label_that_is_predicted, named_predictions
from errdash.roles.detection.search import SAME_CLASSES, Search
from errdash.roles.labels import polarity
from errdash.roles.measures import auc, is_zero_or_one
from errdash.roles.names import suggests_outcome, suggests_runner_up, words
from errdash.tables.checks import agreeing, quoted_list
from errdash.wording import quoted

_IF_NOT = f"If not, choose {THE_TRUTH}."
# How strongly a name claims to be the truth: y_true, label, churn beside churn_prob, actual_species, anything else.
_SURE, _PLAIN, _SUBJECT, _HINTED, _SILENT = 4, 3, 2, 1, 0
_FEW_ROWS = 30  # too few to expect that a model agrees with its truth


def find_truth(search: Search) -> None:
    free = [column for column in search.free() if column in search.from_truth_file or not search.from_truth_file]
    if search.from_truth_file and len(free) == 1:
        search.assign(truth=free[0])
        return
    free = [column for column in free if not search.name(column).is_output or _is_true_output(search, column)]
    candidates = [column for column in free if search.is_label(column) or _is_one_hot_block(search, column)]
    predictions = [search.roles.pred] if search.roles.pred else named_predictions(search)
    if not predictions and (predicted := label_that_is_predicted(search, candidates)):
        search.assign(pred=predicted)
        finding = f"Took {quoted(predicted)} for the predicted label: it goes with the scores."
        search.say("info", finding, f"If not, choose {THE_PREDICTION}.")
        candidates.remove(predicted)
        predictions = [predicted]

    claims = _claims(search, free, predictions)
    plain = [column for column in candidates if claims[column] >= _PLAIN]
    fitting = _fitting(search, candidates, predictions, plain)
    named = [column for column in fitting if claims[column]] or [c for c in plain if claims[c] == _SURE]
    named = named or _in_other_terms(search, [c for c in candidates if claims[c] == _SUBJECT], predictions)
    # A feature such as real_estate has a hint in its name and the classes 0 and 1, just as the truth may.
    is_mere_hint = all(claims[c] == _HINTED and search.is_generic(c) for c in named) and len(fitting) > len(named)
    if all(search.name(column).rest for column in plain) and (one_hot := _one_hot_columns(search, candidates)):
        search.assign(one_hot=one_hot)
    elif named and not is_mere_hint:
        _take_by_name(search, named, claims)
    elif plain and all(search.is_generic(column) for column in fitting):
        _take_by_name(search, plain, claims)
    elif measured := _named_measurements(search, free, claims):
        search.assign(truth=measured)  # reading it as labels then explains why regression is refused
    elif by_values := [c for c in fitting if not search.is_block(c) and not suggests_outcome(c)]:
        _take_by_values(search, by_values, predictions)
    elif hinted := [column for column in candidates if claims[column] and not predictions]:
        _take_by_name(search, hinted, claims)
    else:
        _take_last_resort(search, free, candidates)


def _fitting(search: Search, candidates: list[str], predictions: list[str], plain: list[str]) -> list[str]:
    """The candidates with the model's classes: those it predicts, those its scores are named for, or as many."""
    vectors = list(filter(search.is_block, candidates))
    labels = [column for column in candidates if column not in vectors]
    fitting = [c for c in labels if any(search.overlap(c, other) >= SAME_CLASSES for other in predictions)]
    fitting = fitting or _naming_scores(search, labels)
    scores = output_numbers(search)
    if not fitting and not predictions and scores and search.values.sample(scores[0]) is not None:
        width = max(search.values.sample_matrix(scores).shape[-1], 2)
        fitting = [c for c in plain if c in labels and len(search.values.sample_labels(c).names) == width]
    return fitting or ([] if set(plain) - set(vectors) else vectors)


def _in_other_terms(search: Search, columns: list[str], predictions: list[str]) -> list[str]:
    """Churn as yes and no, beside predicted_churn as 1 and 0."""

    def is_yes_or_no(column: str) -> bool:
        return not search.is_block(column) and None not in map(polarity, search.values.sample_labels(column).names)

    return list(filter(is_yes_or_no, columns)) if any(map(is_yes_or_no, predictions)) else []


def _is_true_output(search: Search, column: str) -> bool:
    """true_output, but not prob_true."""
    return "truth" in search.name(column).kinds and words(column)[-1] in ("output", "outputs", "decision")


def _is_one_hot_block(search: Search, column: str) -> bool:
    sample = search.values.sample(column)
    return search.is_block(column) and sample is not None and sample.ndim == 2 and is_zero_or_one(sample)


def _claims(search: Search, columns: list[str], predictions: list[str]) -> dict[str, int]:
    outputs = [*predictions, *(column for column in search.free_outputs() if search.name(column).is_output)]
    subjects = {search.name(output).rest for output in outputs}
    subjects |= {rest[:-1] for rest in subjects if rest[-1:] in (("0",), ("1",))}  # bad, for p_bad_1

    def claim(column: str) -> int:
        name = search.name(column)
        if name.rest and name.rest in subjects:
            return _SURE if "truth" in name.kinds else _SUBJECT
        if not name.kinds & {"truth", "label"} or (name.rest and suggests_outcome(column)):
            return _SILENT
        return _HINTED if name.rest else _SURE if "truth" in name.kinds else _PLAIN

    return {column: claim(column) for column in columns}


def _take_by_name(search: Search, columns: list[str], claims: dict[str, int]) -> None:
    best = [column for column in columns if claims[column] == max(claims[column] for column in columns)]
    best = [column for column in best if not search.is_block(column)] or best
    if len(best) > 1 and (search.is_block(best[0]) or not search.are_recodings(best)):
        raise search.question(f"{quoted_list(best)} could each be the true label. Choose {THE_TRUTH}.")
    # Of label and label_name, the one that the scores are named after; else the indices, which fix their order.
    column = (_naming_scores(search, best) or sorted(best, key=lambda c: not search.is_number(c)))[0]
    search.assign(truth=column)
    rivals = [c for c in claims if c != column and claims[c] >= _PLAIN and search.is_label(c)]
    predictions = named_predictions(search)
    rivals = [rival for rival in rivals if rival not in predictions and not suggests_runner_up(rival)]
    # A weaker name is no rival where it may yet turn out to be the prediction.
    rivals = [c for c in rivals if claims[c] > claims[column] or (c in columns and predictions)]
    if not search.is_block(column):
        rivals = [rival for rival in rivals if not search.are_recodings([column, rival])]
    if rivals:
        search.say("warning", f"Took {quoted(column)} for the truth, not {quoted_list(rivals)}.", _IF_NOT)
    elif claims[column] < _PLAIN:
        is_doubtful = claims[column] == _HINTED and search.is_generic(column)
        search.say("warning" if is_doubtful else "info", f"Took {quoted(column)} for the truth, by its name.", _IF_NOT)


def _truth_or_feature(columns: list[str]) -> str:
    return (
        f"{quoted_list(columns)} {agreeing(columns, 'may be', 'could each be')} the true label, or just a feature. "
        f"Choose {THE_TRUTH}, or add a file that holds it (--truth-file FILE)."
    )


def _take_by_values(search: Search, columns: list[str], predictions: list[str]) -> None:
    """A column with the model's classes is the truth, but any yes-or-no feature has the classes 0 and 1."""
    likely = columns
    if predictions and len(search.values.sampled) >= _FEW_ROWS and any(map(search.is_generic, columns)):
        said = search.keys(predictions[0])
        agreement = {column: kappa(search.keys(column), said) for column in columns}
        likely = [column for column in columns if agreement[column] > 0.2]
        # Tools append their predictions to a table that ends with the truth.
        order, best = search.values.sheet.columns, max(columns, key=agreement.__getitem__)
        if len(columns) > 1:
            is_last = order[order.index(best) + 1 :][:1] == predictions[:1]
            likely = [best] if best in likely and (is_last or search.are_recodings(columns)) else []
    if not likely or (len(likely) > 1 and not search.are_recodings(likely)):
        raise search.question(_truth_or_feature(columns))
    search.assign(truth=likely[0])
    finding = f"Took {quoted(likely[0])} for the truth: it holds the classes that the model predicts."
    search.say("warning" if search.is_generic(likely[0]) else "info", finding, _IF_NOT)


def _naming_scores(search: Search, columns: list[str]) -> list[str]:
    """The columns whose classes turn up in the names of the scores."""
    worded = [c for c in columns if not search.is_block(c) and not search.values.sample_labels(c).are_indices]
    scores = [column for column in search.values.sheet.frame.columns if worded and search.is_fractional(column)]
    found = []
    for column in worded[:30]:
        classes = search.values.sample_labels(column).names
        finder = ClassFinder(classes)
        named = {
            label
            for score in scores
            for template, label in finder.templates(score).items()
            if search.name(score).is_output or template == ((), ())
        }
        if named and len(named) * 2 >= len(classes):
            found.append(column)
    return found


def _one_hot_columns(search: Search, candidates: list[str]) -> tuple[str, ...]:
    """0/1 columns such as true_cat and true_dog, or named for the same classes as the scores."""
    outputs = [c for c in search.free_outputs() if search.name(c).is_output or search.is_fractional(c)]
    scored = {search.name(column).rest for column in outputs} - {()}
    groups: dict[frozenset[str], list[str]] = {}
    for column in candidates:
        name = search.name(column)
        kinds = name.kinds & {"truth", "label"}
        is_named = kinds or name.rest in scored or search.from_truth_file
        if is_named and not search.is_block(column) and search.values.sample_labels(column).keys <= {"0", "1"}:
            groups.setdefault(kinds, []).append(column)
    group = max(groups.values(), key=len, default=[])
    if len(group) < 2:
        return ()
    ones = sum(search.keys(column) == "1" for column in group)
    # Several at once is multi-label only if each has a score; otherwise they are rival truths.
    each_is_scored = len(outputs) >= len(group) or any(map(search.is_block, outputs))
    return tuple(group) if np.mean(ones == 1) > 0.95 or each_is_scored else ()


def _named_measurements(search: Search, free: list[str], claims: dict[str, int]) -> str | None:
    """A fractional column that is named like the truth, beside a prediction that is a number too."""
    outputs = [search.name(column) for column in search.free_outputs() if search.is_fractional(column)]
    estimates = [name for name in outputs if "prediction" in name.kinds and not name.is_score]
    best_label = max((claims[column] for column in free if search.is_label(column)), default=_SILENT)
    for column in free:
        name = search.name(column)
        if claims[column] > best_label and search.is_fractional(column) and not search.is_label(column):
            is_estimated = any(estimate.rest == name.rest or not name.rest for estimate in estimates)
            if is_estimated or (claims[column] == _SURE and any(output.is_output for output in outputs)):
                return column
    return None


def _take_last_resort(search: Search, free: list[str], candidates: list[str]) -> None:
    sheet = search.values.sheet
    scores = [c for c in search.free_outputs() if c not in candidates and search.is_fractional(c)]
    scores = list(search.roles.score_columns) or scores
    labels = [column for column in candidates if not search.is_block(column)]
    for column in free:
        if "truth" in search.name(column).kinds and not search.is_block(column) and sheet.frame[column].isna().all():
            raise search.question(f"{quoted(column)} is empty. Fill in the true labels, or choose {THE_TRUTH}.")
    two_class = [column for column in labels if len(search.values.sample_labels(column).names) == 2]
    fitting = two_class or labels
    if len(fitting) == 1 and suggests_outcome(fitting[0]):
        raise search.question(
            f"{quoted(fitting[0])} seems to say whether the model was right, not what the class was. "
            f"Export the true and the predicted label, or choose {THE_TRUTH}."
        )
    if len(fitting) == 1 and scores and _could_be_scored_by(search, fitting[0], scores):
        search.assign(truth=fitting[0])
        search.say("warning", f"Took {quoted(fitting[0])} for the truth: no other column fits the scores.", _IF_NOT)
        return
    if len(labels) == 2 and set(labels) <= sheet.unnamed:
        decided = [column for column in labels if scores and is_decided_by(search, column, scores)]
        truth, pred = sorted(labels, key=lambda column: column in decided)
        search.assign(truth=truth, pred=pred)
        if len(decided) != 1:
            raise search.question(
                f"With no header, it is not clear whether {quoted(truth)} or {quoted(pred)} holds the true labels. "
                f"Choose {THE_TRUTH}, or add a header such as y_true,y_pred."
            )
        finding = (
            f"Took {quoted(truth)} for the truth, and {quoted(pred)}, which follows the scores, for the prediction."
        )
        search.say("warning", finding, _IF_NOT)
    elif search.from_truth_file:
        raise search.question(
            f"It is not clear which of {quoted_list(free, 20)} holds the true labels. Choose {THE_TRUTH}."
        )
    elif scores and len(two_class) > 1:
        raise search.question(_truth_or_feature(two_class))
    else:
        raise search.question(
            f"Found no column with the true labels among {quoted_list(sheet.columns, 20)}. "
            f"Choose {THE_TRUTH}, or add a file that holds them (--truth-file FILE)."
        )


def _could_be_scored_by(search: Search, column: str, scores: list[str]) -> bool:
    if any(search.values.sample(score) is None for score in scores) or sum(map(search.is_block, scores)) > 1:
        return False
    labels = search.values.sample_labels(column)
    named = [score for score in scores if search.name(score).is_output or search.is_block(score)]
    matrix = search.values.sample_matrix(named or scores)
    if matrix.shape[-1] == len(labels.names) > 2 or matrix.ndim == 3:
        return matrix.shape[-1] == len(labels.names)
    if len(labels.names) != 2 or (matrix.shape[1] > 2 and named):
        return False
    separation = auc(matrix[:, -1], labels.codes == 0) or 0
    return len(matrix) < _FEW_ROWS or abs(separation - 0.5) > 0.1
