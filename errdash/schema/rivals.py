"""When the best assignment of roles is not sure enough to act on: its rivals, and guesses that nothing supports."""

from dataclasses import dataclass, replace

import numpy as np

from errdash.schema import evidence
from errdash.schema.assignment import Candidate, RoleError, Roles
from errdash.schema.columns import FEW_ROWS, Columns
from errdash.schema.label_candidates import Truth
from errdash.schema.labels import align_codes
from errdash.schema.measures import measure_separation
from errdash.schema.names import split_words, suggests
from errdash.schema.outputs import Output, OutputFinder
from errdash.wording import quote_list, quoted

MAX_RIVALS = 4
_SOME_SKILL = 0.2  # which counts even on too few rows to be beyond chance
_NEAR_SHARE = 0.1  # how far a probability's mean may lie from its class's share


@dataclass(frozen=True, eq=False)
class Assignment:
    truth: Truth
    outputs: list[Output]  # best first

    @property
    def points(self) -> float:
        return self.truth.points + (self.outputs[0].points if self.outputs else 0)

    @property
    def has_skill(self) -> bool:
        return bool(self.outputs) and self.outputs[0].has_skill

    @property
    def has_named_truth(self) -> bool:
        return self.truth.points >= evidence.SUBJECT - 0.5

    def measure_skill(self) -> float:
        """Return how well the best output follows this truth: 0 at chance and 1 at best."""
        if not self.outputs or self.truth.labels is None:
            return 0.0
        output = self.outputs[0]
        if output.scores and output.role in ("probabilities", "logits", "score"):
            return output.scores.measure_skill(self.truth.labels)[0]
        return output.pred.skill if output.pred else 0.0


def find_rival_truths(table: Columns, ranked: list[Assignment], models: list[Output]) -> list[Truth]:
    """Return the truths that would give another result, and that neither names nor values rule out."""
    best, *others = ranked
    others = [other for other in others if _differ(table, other.truth, best.truth)]
    used = set().union(*(model.columns for model in models))
    return [
        other.truth
        for other in others
        if other.points > best.points - evidence.MARGIN
        or (used.isdisjoint(other.truth.columns) and _has_equal_claim(other, best))
        or (len(models) == 1 and _could_trade_places(table, other.truth, best))
    ]


def list_passed_over(table: Columns, ranked: list[Assignment]) -> list[str]:
    """Return the columns that are named like a truth too, but lost to the best."""
    best, *others = ranked
    used = best.outputs[0].columns if best.outputs else set()
    near = [other.truth for other in others if other.has_named_truth and _is_within_reach(other, best)]
    return [truth.columns[0] for truth in near if used.isdisjoint(truth.columns) and _differ(table, truth, best.truth)]


def find_rival_predictions(finder: OutputFinder, outputs: list[Output], models: list[Output]) -> list[str]:
    """Return the best prediction column and its rivals; nothing if it has none."""
    if not outputs or (best := outputs[0]).pred is None:
        return []
    used = set().union(*(model.columns for model in models))
    # Being right more often does not make a column the model's own. Only its name or the scores can.
    is_backed = best.scores is not None and best.scores.decides(finder.table.labels(best.pred.column))
    rivals = []
    for output in outputs:
        pred = output.pred
        if pred is None or pred.column in used:
            continue
        is_named_alike = pred.name_points >= best.pred.name_points > 0 and pred.match_points >= best.pred.match_points
        has_equal_claim = is_named_alike and output.scores is None and output.has_skill and not is_backed
        if not has_equal_claim and output.points <= best.points - evidence.MARGIN:
            continue
        if not finder.are_same(output, best) and not finder.table.are_recodings(pred.column, best.pred.column):
            rivals.append(pred.column)
    return [best.pred.column, *dict.fromkeys(rivals)][: MAX_RIVALS + 1] if rivals else []


def require_support_for_truth(table: Columns, given: Roles, best: Assignment) -> None:
    """Ask before taking a column for the truth only because it holds 0 and 1, as many features do."""
    truth = best.truth
    if given.truth_columns or best.has_named_truth or table.from_truth_file or table.rows < FEW_ROWS:
        return
    if truth.labels is None or not truth.labels.are_generic or table.sheet.unnamed.issuperset(truth.columns):
        return
    if not best.outputs or best.has_skill or abs(best.measure_skill()) >= _SOME_SKILL:
        return
    name = quote_list(truth.columns, 3)
    answer = replace(given, truth=truth.roles.truth, one_hot=truth.roles.one_hot)
    message = (
        f"No column is named as the truth. {name} could be, but the model does no better than chance on it. "
        "Choose the truth column, or add a file that holds the true labels."
    )
    raise RoleError(message, given, "truth", [Candidate(answer, f"{name} is the true label", "about chance")])


def require_support_for_score(table: Columns, roles: Roles, best: Assignment, models: list[Output]) -> None:
    """Ask before taking one feature among others for the score only because it lies between 0 and 1."""
    scores, truth = models[0].scores if models else None, best.truth.labels
    if scores is None or truth is None or not scores.is_single or roles.pred or roles.score_columns:
        return
    (column,) = scores.columns
    if len(models) > 1 or models[0].is_named or _is_named_for_model(column) or table.rows < FEW_ROWS:
        return
    taken = {column, *roles.used_columns(), *roles.ignored}
    if not any(table.is_fractional(other) for other in table.sheet.frame.columns if other not in taken):
        return
    is_first = truth.codes == 0
    is_scored = is_first if measure_separation(scores.values, is_first)[0] > 0 else truth.codes > 0
    if abs(is_scored.mean() - np.nanmean(scores.values)) <= _NEAR_SHARE:
        return
    message = (
        f"No column is named as a prediction or a score. {quoted(column)} could be one, or a feature like the others. "
        "Choose the score or the prediction column."
    )
    answer = Candidate(replace(roles, score=(column,)), f"{quoted(column)} is the score", "its curves")
    raise RoleError(message, roles, "score", [answer])


def _differ(table: Columns, truth: Truth, best: Truth) -> bool:
    if set(truth.columns) <= set(best.columns) or bool(truth.roles.correct) != bool(best.roles.correct):
        return False
    first, second = best.columns[0], truth.columns[0]
    if len(best.columns) == len(truth.columns) == 1 and not (table.is_block(first) or table.is_block(second)):
        return not table.are_recodings(first, second)
    return len(best.columns) == len(truth.columns) and table.is_block(first) == table.is_block(second)


def _is_within_reach(other: Assignment, best: Assignment) -> bool:
    """Return whether skill alone could make up the lead."""
    return other.points > best.points - 3 * evidence.MARGIN


def _has_equal_claim(other: Assignment, best: Assignment) -> bool:
    """Return whether the best truth leads only because the model does better on it, which would flatter the model."""
    ours, theirs = best.truth.labels, other.truth.labels
    if ours is None or theirs is None or len(ours.keys) != len(theirs.keys) or not _is_within_reach(other, best):
        return False
    if ours.keys != theirs.keys and not (ours.are_generic and theirs.are_generic):
        return False
    lead_by_name = best.truth.points - other.truth.points
    if lead_by_name > 0.5:
        return False
    if other.has_named_truth:
        return other.has_skill or lead_by_name < -0.5
    # A model follows its features too, so a little skill says nothing.
    return other.has_skill and other.measure_skill() >= best.measure_skill() / 2


def _could_trade_places(table: Columns, other: Truth, best: Assignment) -> bool:
    """Return whether `other` is the best's predicted label, and nothing tells which of the two is which."""
    output = best.outputs[0]
    if output.pred is None or other.columns != (output.pred.column,) or len(best.truth.columns) > 1:
        return False
    truth_column, pred_column = best.truth.columns[0], output.pred.column
    if "truth" in table.name(truth_column).kinds or split_words(truth_column) == ("y",) or table.from_truth_file:
        return False
    if table.name(pred_column).is_output or _is_named_for_model(pred_column):
        return False
    # With no score for a pipeline's "label" to go with, it is the truth, unless the other has a claim of its own.
    has_claim = table.name(pred_column).is_role or suggests("person", pred_column)
    if split_words(truth_column) in (("label",), ("labels",)) and output.scores is None and not has_claim:
        return False
    # Class scores show which labels they decide, and a pipeline's "label" goes with its "score".
    if output.role not in ("", "confidence") or output.pred.name_points == evidence.LABEL_AND_SCORE:
        return False
    return best.truth.labels is not None and not _is_symmetric(table, truth_column, pred_column)


def _is_named_for_model(column: str) -> bool:
    return suggests("learner", column) or any(suggests("model", word) for word in split_words(column))


def _is_symmetric(table: Columns, first: str, second: str) -> bool:
    """Return whether two columns give the same confusion matrix either way round."""
    labels = table.labels(first)
    ours, theirs = align_codes(labels, labels).tolist(), align_codes(labels, table.labels(second)).tolist()
    return sorted(zip(ours, theirs, strict=True)) == sorted(zip(theirs, ours, strict=True))
