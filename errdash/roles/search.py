"""Roles by evidence: list whole assignments, give each its points, and take the best unless a rival is close."""

from dataclasses import dataclass, replace

import numpy as np

from errdash.problems import Check
from errdash.roles import evidence, extras
from errdash.roles.assignment import RoleError, Roles
from errdash.roles.columns import FEW_ROWS, Columns, in_terms_of, is_generic
from errdash.roles.labels import grades
from errdash.roles.measures import in_unit_range
from errdash.roles.models import chosen_models, is_same, passed_over
from errdash.roles.names import grade_tag, suggests
from errdash.roles.outputs import Output, OutputFinder
from errdash.roles.scores import ScoreFinder
from errdash.roles.truths import Truth, truths
from errdash.tables import limits
from errdash.tables.checks import quote_list
from errdash.wording import quoted

MOST_RIVALS = 4


@dataclass(frozen=True, eq=False)
class Assignment:
    truth: Truth
    finder: OutputFinder
    outputs: list[Output]  # best first
    points: float


@dataclass(frozen=True, eq=False)
class Detection:
    """`rivals` holds, for a question, each reading with the roles that would answer it; `roles` is then unsettled."""

    roles: Roles
    checks: list[Check]
    rivals: dict[tuple[str, ...], Roles]
    asks_for: str = "truth"


def detect(table: Columns, given: Roles) -> Detection:
    """Fills in the roles that are not given."""
    taken = given.used_columns() | table.row_keys | set(given.ignored)
    free = [column for column in table.values.sheet.columns if column not in taken]
    candidates = truths(table, given, free)
    found = [_assignment(table, given, truth, free) for truth in candidates]
    found = [one for one in found if one.outputs or one.truth.is_complete or given.others or len(given.score) > 1]
    found = _graded_unless_classes(table, found)
    found.sort(key=lambda one: (-round(one.points, 9), [column.casefold() for column in one.truth.columns]))
    named = max(candidates, key=lambda truth: truth.points)
    if not found or (found[0].points < 0 and found[0].truth.points <= 0 < named.points):
        raise _nothing_found(table, _merged(given, named.roles) if named.points > 0 else given, free)
    best, models = found[0], chosen_models(found[0].finder, found[0].outputs)
    if not best.truth.columns:
        raise _nothing_found(table, _with_models(given, models), free)
    if len(graded := _graded_side_by_side(table, best, found)) > 1:
        roles = replace(_merged(given, graded[0]), others=tuple(graded[1:]))
        checks = [
            Check(
                "info",
                f"Found {len(graded)} models: {quote_list([one.name for one in graded])}.",
                "To read just one, choose its columns.",
            )
        ]
        return Detection(extras.completed(table, roles, checks), checks, {})
    rivals = [one for one in found if one.points > best.points - evidence.MARGIN and _is_rival(table, one, best)]
    if rivals:
        answers = {one.truth.columns: _merged(given, one.truth.roles) for one in (best, *rivals[:MOST_RIVALS])}
        return Detection(given, [], answers)
    roles = _merged(given, best.truth.roles)
    if preds := _rival_predictions(best, models):
        return Detection(roles, [], {(column,): replace(given, pred=column) for column in preds}, "pred")
    checks = [*_about_truth(table, given, best, found), *_about_models(given, best, models)]
    roles = _with_models(roles, models)
    if roles.correct and not roles.confidence:
        roles = replace(roles, confidence=next((m.scores.columns[0] for m in best.outputs if m.scores), None))
    elif roles.confidence and not roles.pred and not roles.correct and not given.confidence:
        raise RoleError(
            f"{quoted(roles.confidence)} reads as the confidence in a predicted label, but no column holds that label. "
            "Choose the prediction column, or say that it is one class's score.",
            roles,
            "pred",
        )
    return Detection(extras.completed(table, roles, checks), checks, {})


def _assignment(table: Columns, given: Roles, truth: Truth, free: list[str]) -> Assignment:
    finder = OutputFinder(table, given, truth.columns, truth.labels)
    taken = table.from_truth_file.union(truth.columns)
    free = [column for column in free if column not in taken]
    if truth.roles.correct:
        signals = _confidences(table, truth.roles.correct, free)
        return Assignment(truth, finder, signals, truth.points + (signals[0].points if signals else 0))
    if truth.is_complete or given.others or len(given.score) > 1:
        return Assignment(truth, finder, [], truth.points)
    outputs = finder.outputs(free)
    return Assignment(truth, finder, outputs, truth.points + (outputs[0].points if outputs else 0))


def _confidences(table: Columns, correct: str, free: list[str]) -> list[Output]:
    """The signals that could be the chance of being right. A log-probability, or one with gaps, stays a signal."""
    marks, found = np.asarray(grades(table.labels(correct))), []
    for scores in map(ScoreFinder(table, (), []).single, filter(table.is_number, free)):
        (column,) = scores.columns
        is_named = scores.name.kinds & {"confidence", "probability"} or (scores.name.is_score and not scores.tag)
        if suggests("wrongness", column):
            continue
        if np.isnan(scores.values[marks >= 0]).sum() > max(1, table.rows / 100):
            continue  # rows without a confidence would be left out, and unanswered ones are mostly wrong
        if is_named and in_unit_range(scores.values) and "logit" not in scores.name.kinds and not table.is_flag(column):
            skill, is_real = evidence.separation(scores.values, marks == 1)
            points = 2 + scores.says_top + scores.points / 10 + evidence.skill_points(skill, table.rows) / 2
            found.append(Output(None, scores, "", points, is_real))
    return sorted(found, key=lambda output: (-output.points, sorted(output.columns)))


def _graded_unless_classes(table: Columns, found: list[Assignment]) -> list[Assignment]:
    """The file's grade holds where its answers seldom repeat, or where comparing them would not give that grade."""
    graded = [one for one in found if one.truth.roles.correct and one.truth.points >= evidence.GRADE]
    if not graded:
        return found
    marks = np.asarray(grades(table.labels(max(graded, key=lambda one: one.points).truth.columns[0])))

    def needs_grade(one: Assignment) -> bool:
        truth, pred = one.truth.labels, one.outputs[0].pred if one.outputs else None
        if truth is None or len(truth.names) <= 2:
            return False
        if pred is None:
            return len(truth.names) > table.rows / 3
        said = table.labels(pred.column)
        unequal = in_terms_of(truth, said) != truth.codes
        # Class scores can translate between two codings; without them, only the grade can.
        is_translated = pred.match == evidence.TRANSLATABLE and one.outputs[0].role in ("probabilities", "logits")
        is_translated |= pred.match == evidence.TRANSLATABLE and bool(table.values.sheet.class_list)
        lost = ((marks == 1) & unequal & (not is_translated)) | ((marks == 0) & (said.codes < 0))
        is_open = table.rows >= FEW_ROWS / 2 and np.mean(truth.support == 1) > 0.5 and len(truth.names) > table.rows / 5
        return bool(is_open or np.mean(lost) > 0.01)

    if needs_grade(max(found, key=lambda one: one.points)):
        return graded
    return [one for one in found if not needs_grade(one)]


def _graded_side_by_side(table: Columns, best: Assignment, found: list[Assignment]) -> list[Roles]:
    """old_correct and new_correct, each with the confidence that is named for it."""
    graded = {
        one.truth.columns[0]: one for one in found if one.truth.roles.correct and one.truth.points == evidence.GRADE
    }
    models = []
    for column in sorted(graded, key=table.values.sheet.columns.index) if best in graded.values() else ():
        own = (
            one.scores.columns[0]
            for one in graded[column].outputs
            if one.scores and one.scores.tag == grade_tag(column)
        )
        models.append(Roles(correct=column, confidence=next(own, None), name="_".join(grade_tag(column))))
    return models


def _is_rival(table: Columns, one: Assignment, best: Assignment) -> bool:
    """Whether another truth would give another result."""
    ours, theirs = best.truth, one.truth
    if (
        not theirs.columns
        or set(theirs.columns) <= set(ours.columns)
        or bool(ours.roles.correct) != bool(theirs.roles.correct)
    ):
        return False
    if len(ours.columns) > 1 or len(theirs.columns) > 1 or any(map(table.is_block, (*ours.columns, *theirs.columns))):
        return len(ours.columns) == len(theirs.columns) and table.is_block(ours.columns[0]) == table.is_block(
            theirs.columns[0]
        )
    return not table.are_recodings(ours.columns[0], theirs.columns[0])


def _rival_predictions(best: Assignment, models: list[Output]) -> list[str]:
    if not best.outputs or (top := best.outputs[0]).pred is None:
        return []
    used = set().union(*(model.columns for model in models))
    rivals = [
        output.pred.column
        for output in best.outputs
        if output.pred and output.pred.column not in used and output.points > top.points - evidence.MARGIN
        if not is_same(best.finder, output, top)
        and not best.finder.table.are_recodings(output.pred.column, top.pred.column)
    ]
    return [top.pred.column, *dict.fromkeys(rivals)][: MOST_RIVALS + 1] if rivals else []


def _merged(given: Roles, found: Roles) -> Roles:
    return replace(given, **{role: value for role, value in vars(found).items() if value and not getattr(given, role)})


def _with_models(roles: Roles, models: list[Output]) -> Roles:
    models = [model for model in models if model.role or model.pred]
    if not models or roles.score_columns:
        return replace(roles, pred=roles.pred or next((model.pred.column for model in models if model.pred), None))
    if len(models) > limits.MAX_MODELS:
        raise RoleError(
            f"There seem to be more than the limit of {limits.MAX_MODELS} models. Choose some.", roles, "score"
        )
    each = [replace(model.roles(), name=model.name()) for model in models]
    if len(each) > 1 and all(one.score and not one.pred for one in each):
        return replace(roles, score=tuple(one.score[0] for one in each))
    first = replace(each[0], name=each[0].name if each[1:] else None, others=tuple(each[1:]))
    return replace(_merged(roles, first), sureness=roles.sureness + first.sureness)


def _about_truth(table: Columns, given: Roles, best: Assignment, found: list[Assignment]) -> list[Check]:
    truth, remedy = best.truth, "If not, choose the truth column."
    if truth.roles.multi_label:
        return _about_label_predictions(table, truth.roles)
    if given.truth_columns or given.correct:
        return []
    taken = quote_list(truth.columns, 3)
    if truth.roles.correct:
        return [Check("info", f"Read {taken} as whether each answer is right, with no classes.", remedy, "truth")]
    said = set().union(*(output.columns for output in best.outputs[:1]))
    named = [one for one in found if one.truth.points >= evidence.SUBJECT and not said & set(one.truth.columns)]
    rivals = [
        one.truth.columns[0]
        for one in named
        if one.points > best.points - 3 * evidence.MARGIN and _is_rival(table, one, best)
    ]
    if rivals:
        return [Check("doubt", f"Took {taken} for the truth, not {quote_list(rivals)}.", remedy, "truth")]
    if truth.points >= evidence.SUBJECT - 0.5:
        return []
    finding = f"Took {taken} for the truth: it holds the classes that the model speaks of."
    return [Check("doubt" if truth.labels and is_generic(truth.labels) else "info", finding, remedy, "truth")]


def _about_label_predictions(table: Columns, roles: Roles) -> list[Check]:
    """Each label is decided by its score, so a file's own 0/1 predictions can differ."""
    scores = {table.name(column).rest: column for column in roles.probabilities if table.is_number(column)}
    differing = [
        column
        for column in table.values.sheet.frame.columns
        if "prediction" in (name := table.name(column)).kinds and name.rest in scores and table.is_flag(column)
        if table.is_number(column) and ((table.numbers(scores[name.rest]) >= 0.5) != table.numbers(column)).any()
    ]
    finding = f"Each label is predicted from a score of 0.5 up, which is not what {quote_list(differing, 3)} says."
    remedy = "To judge the file's own predictions, choose them in place of the scores."
    return [Check("doubt", finding, remedy, "probabilities")] if differing else []


def _about_models(given: Roles, best: Assignment, models: list[Output]) -> list[Check]:
    checks, finder = [], best.finder
    if best.truth.roles.correct:
        return []
    for model in models:
        if model.pred and not finder.table.name(model.pred.column).is_output and not given.pred:
            finding = f"Took {quoted(model.pred.column)} for the predicted label."
            checks.append(Check("info" if model.scores else "warning", finding, "If not, choose another.", "pred"))
        if model.scores and not model.scores.name.is_output and model.scores.points < 5 and not given.score_columns:
            finding = f"Took {quote_list(model.scores.columns, 3)} for the model's scores."
            checks.append(Check("info" if model.pred else "warning", finding, "If not, choose others.", "score"))
        elif model.role == "confidence" and model.scores and not model.scores.says_top and not given.confidence:
            finding = f"Read {quoted(model.scores.columns[0])} as the probability of the predicted class."
            checks.append(Check("info", finding, "If it is one class's probability, make it the score.", "score"))
    if len(models) > 1:
        names = _with_models(Roles(), models).score or [model.name() for model in models]
        finding = f"Found {len(models)} models: {quote_list(names if len(names) > 1 else [m.name() for m in models])}."
        checks.append(Check("info", finding, "To read just one, choose its columns."))
    for output in () if given.score_columns else passed_over(finder, best.outputs, models):
        unused, pred = quote_list(sorted(output.columns), 3), models[0].pred
        if output.pred:
            checks.append(
                Check(
                    "warning",
                    f"{unused} may hold the model's own labels, but is not used.",
                    "If so, choose it.",
                    "pred",
                )
            )
        elif output.scores and pred and finder.is_for_the_true_class(pred, output.scores):
            finding = f"{unused} is the probability of the true class, which gives the errors away, so it is not used."
            checks.append(Check("warning", finding, "Export the probability of the predicted or the positive class."))
        elif not suggests("sureness", next(iter(output.columns))):
            finding = f"{unused} is named like a score, but does not go with this model, so it is taken for a feature."
            checks.append(Check("info", finding, "If it is a model's score, choose it.", "score"))
    return checks


def _nothing_found(table: Columns, roles: Roles, free: list[str]) -> RoleError:
    among, frame = quote_list(table.values.sheet.columns, 20), table.values.sheet.frame
    empty = [c for c in free if table.name(c).is_plain_role and c in frame and frame[c].isna().all()]
    cause = f"{quote_list(empty)} is empty. " if empty else ""
    if roles.truth_columns:
        message = f"{cause}Found no predictions or scores among {among}. Choose the prediction or the score columns."
        if len(table.values.sheet.columns) <= 2 and not table.from_truth_file:
            message += " If this is a submission or a solution, add the other file too."
        return RoleError(message, roles, "pred")
    if table.from_truth_file:
        return RoleError(
            f"It is not clear which of {among} holds the true labels. Choose the truth column.", roles, "truth"
        )
    said = (
        f"{quoted(roles.pred)} follows from the scores, so it is the prediction. "
        if roles.pred
        and roles.score_columns
        and "label" in table.name(roles.pred).kinds
        and not table.name(roles.pred).is_output
        else ""
    )
    message = f"{cause}{said}Found no column with the true labels among {among}."
    message += " Choose the truth column, or add a file that holds them."
    return RoleError(message, roles, "truth_file")
