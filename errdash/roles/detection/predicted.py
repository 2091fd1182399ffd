"""Finds the predicted labels."""

from errdash.roles.assignment import THE_PREDICTION
from errdash.roles.detection.agreement import could_be_confidence, goes_with, is_decided_by, kappa, output_numbers
from errdash.roles.detection.search import SAME_CLASSES, Search, Tag
from errdash.roles.names import suggests_outcome, suggests_runner_up, words
from errdash.tables.checks import quoted_list


def named_predictions(search: Search) -> list[str]:
    def is_named(column: str) -> bool:
        name = search.name(column)
        is_top = {"top", "label"} <= name.kinds or words(column) == ("top", "1")
        if "prediction" not in name.kinds and not is_top:
            return False
        return not name.is_score and not suggests_runner_up(column) and not suggests_outcome(column)

    return [column for column in search.free_outputs() if is_named(column) and search.is_label(column)]


def label_that_is_predicted(search: Search, candidates: list[str]) -> str | None:
    """Hugging Face and PyCaret call the prediction `label`. The scores beside it tell it from a truth of that name."""
    scores = output_numbers(search)
    labels = [c for c in candidates if search.name(c).kinds == {"label"} and words(c)[-1] == "label"]
    if search.from_truth_file or not scores:
        return None
    order, score = search.values.sheet.columns, search.name(scores[0])
    for column in filter(search.is_label, labels):
        others = [other for other in candidates if other != column and search.is_label(other)]
        rivals = [other for other in others if search.overlap(other, column) >= SAME_CLASSES]
        is_pair = len(scores) == 1 and score.kinds & {"score", "confidence"} and score.rest == search.name(column).rest
        is_beside = not rivals or order.index(scores[0]) == order.index(column) + 1
        if is_pair and is_beside and not search.roles.score and could_be_confidence(search, column, scores[0]):
            return column
        is_repeated = any(search.are_recodings([rival, column]) for rival in rivals)
        if rivals and not is_repeated and is_decided_by(search, column, scores):
            return column
    return None


def find_predictions(search: Search) -> dict[Tag, str]:
    """Each model's column of predicted labels, as far as names tell."""
    tagged: dict[Tag, list[str]] = {}
    for column in _named_and_fitting(search) or _plain_labels(search):
        tagged.setdefault(search.tag(column), []).append(column)
    for alike in tagged.values():
        if len(alike) > 1 and not search.are_recodings(alike):
            raise search.question(f"{quoted_list(alike)} could each be the predicted label. Choose {THE_PREDICTION}.")
    return {tag: alike[0] for tag, alike in tagged.items()}


def top_of_ranking(search: Search, predictions: dict[Tag, str]) -> tuple[str, str | None] | None:
    """pred_1, pred_2 and so on that never agree are one model's top choices: the first, and its score if any."""
    if len(predictions) < 2 or not all(len(tag) == 1 and tag[0].isdecimal() for tag in predictions):
        return None
    first, second, *_ = sorted(predictions, key=lambda tag: int(tag[0]))
    if (search.keys(predictions[first]) == search.keys(predictions[second])).any():
        return None
    scores = [column for column in output_numbers(search) if search.tag(column) == first]
    return predictions[first], next(iter(scores), None)


def _named_and_fitting(search: Search) -> list[str]:
    truth, named = search.roles.truth, named_predictions(search)
    if truth is None or search.is_block(truth):
        return [column for column in named if not search.name(column).rest]
    classes = search.values.labels(truth).keys

    def fits(column: str) -> bool:
        return search.overlap(column, truth) >= SAME_CLASSES or search.values.sample_labels(column).keys <= classes

    def is_a_scale(column: str) -> bool:  # whole numbers from 0 to 100, against two classes
        return len(classes) <= 2 and search.is_number(column) and len(search.values.sample_labels(column).names) > 5

    fitting = [column for column in named if fits(column) and not is_a_scale(column)]
    if len(fitting) > 1 or any(not search.tag(column) for column in fitting):
        return fitting
    # A plain y_pred is the prediction even in other terms than the truth's: it is then translated, or asked about.
    return fitting or [column for column in named if not search.tag(column) and not is_a_scale(column)][:1]


def _plain_labels(search: Search) -> list[str]:
    """Beside a column that is surely the truth, `label` or `response` is what the model said, if the scores agree."""
    truth, scores = search.roles.truth, output_numbers(search)
    if truth is None or search.is_block(truth):
        return []
    found = []
    for column in search.free_outputs():
        name = search.name(column)
        if name.kinds - {"filler"} != {"label"} or not search.is_label(column):
            continue
        own = [score for score in scores if search.name(score).rest == name.rest]
        same_classes = search.overlap(column, truth) >= SAME_CLASSES
        is_copy = not search.from_truth_file and search.are_recodings([truth, column])
        if name.rest and not own:
            continue
        if len(own) == 1 and words(column)[-1] == "label" and could_be_confidence(search, column, own[0]):
            found += [column] if same_classes or not is_copy else []
        elif same_classes and not is_copy:
            # mlr3 pairs `truth` with `response`, whatever threshold made it.
            is_mlr3 = (truth, column) == ("truth", "response")
            found += [column] if is_mlr3 or not scores or goes_with(search, column, own or scores) else []
    return found


def unnamed_predictions(search: Search, scores: list[str]) -> list[str]:
    """Columns with the truth's classes, whatever they are called. `scores` are the lone scores found so far."""
    truth = search.roles.truth
    if truth is None or search.is_block(truth):
        return []
    free = [column for column in search.free_outputs() if column not in scores and not suggests_outcome(column)]
    is_all_there_is = len(free) == 1 and not scores and bool(search.from_truth_file)
    alike = [
        column
        for column in free
        if search.is_label(column)
        and (is_all_there_is or search.overlap(column, truth) >= SAME_CLASSES)
        and (search.from_truth_file or "truth" not in search.name(column).kinds)
    ]
    others = [column for column in free if column not in alike]
    if not scores and len(others) == 1 and search.is_fractional(others[0]) and search.is_generic(truth):
        scores, others = others, []
    if search.is_generic(truth) and others:
        return []  # any yes-or-no feature has the classes 0 and 1
    if scores:
        alike = [column for column in alike if any(goes_with(search, column, [score]) for score in scores)]
    if alike:
        search.say(
            "warning" if len(alike) > 1 else "info",
            f"Took {quoted_list(alike)} for predicted labels.",
            f"If not, choose {THE_PREDICTION}.",
        )
    return alike


def point_out_unused_predictions(search: Search) -> None:
    """Labels under an unknown name may come from the model's own cut, which the scores alone would not show."""
    truth, scores = search.roles.truth, list(search.roles.score_columns)
    if search.roles.pred or search.roles.others or len(search.roles.score) > 1:
        return
    if truth is None or search.is_block(truth) or not scores:
        return
    is_yes_or_no = search.is_generic(truth) and len(search.values.labels(truth).keys) <= 2

    def looks_predicted(column: str) -> bool:
        if not search.is_label(column) or search.overlap(column, truth) < SAME_CLASSES or suggests_outcome(column):
            return False
        if search.are_recodings([truth, column]):
            return False
        if (len(scores) > 1 or search.is_block(scores[0])) and is_decided_by(search, column, scores):
            return False  # it would change no number
        if is_yes_or_no:  # any feature may have these classes, and go with the truth
            return is_decided_by(search, column, scores[-1:])
        return kappa(search.keys(column), search.keys(truth)) > 0.2

    if unused := list(filter(looks_predicted, search.free_outputs())):
        search.say(
            "warning",
            f"Predictions come from the scores, but {quoted_list(unused)} may hold the model's own.",
            f"If so, choose {THE_PREDICTION}.",
        )
