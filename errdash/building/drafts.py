"""One model of a labelled file: its columns are read, `schema` settles their Layout, and the rows are built by it."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from errdash.building.checks import check_range, check_roles, check_scored_classes, check_sums
from errdash.building.labels import encode_labels, read_grades
from errdash.building.scores import (
    build_output,
    convert_units,
    find_gaps,
    predict_all_right,
    put_classes_last,
    read_column,
    read_matrix,
    restore_infinities,
    split_single_score,
)
from errdash.data.dataset import Dataset
from errdash.data.layout import LabelColumns, Layout, ScoreColumns, ScoreKind
from errdash.data.output import GRADES, NO_ANSWER, UserVariant
from errdash.metrics.arrays import Array
from errdash.problems import Check, InputError, Remark
from errdash.schema import score_scales
from errdash.schema.assignment import Roles
from errdash.schema.classes import (
    Naming,
    drop_missing_words,
    drop_no_label_marks,
    marks_errors,
    set_unknown_classes,
    settle_classes,
)
from errdash.schema.columns import Values, too_many_classes
from errdash.schema.labels import Labels, are_codes
from errdash.schema.measures import sums_to
from errdash.schema.row_signs import find_empty_answers
from errdash.schema.score_classes import find_column_classes
from errdash.schema.unknown_labels import NO_UNKNOWN, find_unknown_labels, report_unknown_labels
from errdash.tables import limits
from errdash.tables.checks import name_rows
from errdash.wording import count, quote_list, quoted

_CERTAIN_LOGIT = 36.0  # where log loss clips a probability


class Draft:
    """A model with one label a row, read but with every row still in. `checks` grows with each step."""

    def __init__(self, values: Values, name: str, roles: Roles, truth: Labels | None, answers: Collection[str]) -> None:
        """`truth` is None where rows are only right or wrong: each model of a file has its own grades.

        `answers` are the labels that any model of the file predicts.
        """
        check_roles(roles)
        self.values, self.name, self.roles = values, name, roles
        self.checks: list[Check] = []
        self.pred: Labels | None = None
        self.scores: Array | None = None
        self.shape: ScoreColumns | None = None  # where there is a score a class
        self.score_names: tuple[str, ...] | None = None  # what the file calls each class's score
        self.empty_answers: dict[str, Array] = {}  # of a right-or-wrong file
        self.answers = answers
        self.unknown: tuple[str, ...] = ()  # the true labels that say so themselves, or that the user named
        columns = roles.score_columns
        if len(columns) > 1 or (columns and not roles.confidence and columns[0] in values.sheet.blocks):
            self._read_class_scores(len(roles.classes if roles.classes or truth is None else truth.keys))
        elif columns:
            self.scores = read_column(values, columns[0])
        if roles.correct:
            self.truth = read_grades(values, roles.correct)
            self._grade_unanswered()
            if marks_errors(roles.correct, values.labels(roles.correct)):
                finding = f"By its name, {quoted(roles.correct)} marks the rows that are wrong."
                self.checks.append(Check("info", finding, "If it marks those that are right, rename it."))
            return
        assert truth is not None
        pred = None if roles.pred is None else values.labels(roles.pred).respell_like(truth)
        if roles.pred and values.kinds[roles.pred] in "iuf" and are_codes(truth.names):
            loss = f"{quoted(roles.pred)} was read as numbers, which have lost theirs"
            remedy = "Give the codes a letter in both columns, such as c0101."
            self.checks.append(Check("doubt", f"Zeros tell the classes apart, but {loss}.", remedy))
        scored = [*(find_column_classes(self.score_names, truth.names) if self.score_names else ()), *roles.classes]
        width = self.scores.shape[-1] if self.shape and self.scores is not None else 0
        self.unknown = find_unknown_labels(roles.unknown, truth, answers, scored, width, self.checks)
        truth = drop_no_label_marks(truth, {*answers, *scored, *self.unknown}, width, self.checks)
        self.truth, self.pred = drop_missing_words(
            truth, pred, scored, self.checks, has_scores=bool(columns), unknown=self.unknown
        )

    def _grade_unanswered(self) -> None:
        """A row without a grade is wrong where the file shows that the model gave no answer to grade."""
        if (found := find_empty_answers(self.values, self.truth.codes < 0)) is not None:
            column, is_empty = found
            self.empty_answers = {f"no answer in {quoted(column)}": is_empty}
            self.truth = Labels(np.where(is_empty, np.int8(GRADES.index("wrong")), self.truth.codes), GRADES)

    def _read_class_scores(self, n_classes: int) -> None:
        columns, sheet = self.roles.score_columns, self.values.sheet
        matrix = read_matrix(self.values, columns)
        if matrix.shape[-1] > limits.MAX_CLASSES:
            raise too_many_classes(f"The table of scores in {quote_list(columns, 2)}")
        matrix = restore_infinities(matrix) if self.roles.logits else matrix
        block = sheet.blocks.get(columns[0])
        keys = (block and block.labels) or ()
        self.score_names = block.labels if block else None if sheet.unnamed.intersection(columns) else columns
        shape = score_scales.guess_matrix_shape(
            self.roles, matrix, n_classes, are_unnamed_vectors=block is not None and not keys
        )
        self.shape, self.scores = replace(shape, keys=keys), put_classes_last(matrix, shape)

    def find_unlabelled(self) -> dict[str, Array]:
        """Return the rows without a truth, by what they lack."""
        roles = self.roles
        what, columns = ("grade", (roles.correct,)) if roles.correct else ("true label", roles.truth_columns)
        return {f"no {what} in {quote_list(columns, 2)}": self.truth.codes < 0}

    def find_unscored(self) -> dict[str, Array]:
        """Return the rows without a predicted label or a score, by what they lack."""
        roles, scores, gaps = self.roles, self.scores, dict(self.empty_answers)
        if self.pred is not None:
            gaps[f"no predicted label in {quoted(roles.pred or '')}"] = self.pred.codes < 0
        if scores is None:
            return gaps
        where = quote_list(roles.score_columns, 2)
        if self.shape is not None:
            return gaps | {f"no usable score in {where}": find_gaps(scores, self.shape)}
        gaps[f"no score in {where}"] = np.isnan(scores)
        is_infinite = np.isinf(scores)
        if is_infinite.any() and score_scales.guess_single_kind(roles, scores).kind in ("confidence", "probability"):
            if roles.confidence and not (scores[~is_infinite] > 0).any():
                is_infinite = scores == np.inf  # minus infinity is the logarithm of 0
            gaps[f"an infinite probability in {where}"] = is_infinite
        return gaps

    def build(self, rows: Array | None, others: Array, positive: str | None, *, score_was_chosen: bool) -> Dataset:
        """Return the model on these rows (None for all), which have no gap, with the classes of the `others` too.

        `positive` may tell which class a single score is for.
        """
        roles, checks = self.roles, self.checks
        kept, row_numbers = (slice(None), None) if rows is None else (rows, rows + 1)
        variants = read_variants(self.values, roles, rows, checks)
        stated, scores = None, None
        if self.scores is not None:
            scores = self.scores[kept]
            stated = self.shape or score_scales.guess_single_kind(roles, scores)
            if self.shape or roles.confidence:
                stated, scores = _settle_scale(stated, scores, row_numbers, checks)
        if roles.correct:
            truth = self.truth.codes[kept]
            layout = Layout(stated, truth=LabelColumns((roles.correct,)), is_graded=True)
            output = build_output(layout, GRADES, predict_all_right(len(truth)), scores, variants)
            return Dataset(self.name, output, truth, row_numbers=row_numbers, layout=layout)

        true_labels, pred_labels = self.truth.take(rows), self.pred and self.pred.take(rows)
        naming = self._name_classes(rows, others, stated, scores, positive)
        classes = naming.classes
        truth = encode_labels(true_labels, naming.truth, classes)
        predicted = encode_labels(pred_labels, naming.pred, classes) if pred_labels and naming.pred else None
        own_classes = classes[: len(classes) - len(naming.unknown)]
        if stated and scores is not None and self.shape:
            stated = score_scales.guess_margins(replace(stated, classes=naming.scored), scores, checks)
            if stated.kind == "raw":
                scores = scores[:, -1].astype(np.float64)
            else:
                check_scored_classes(stated, own_classes, checks)
        elif stated and scores is not None and not roles.confidence:
            if stated.kind == "raw" and not score_was_chosen:
                score_scales.refuse_stray_probabilities(stated.columns[0], scores)
            known = truth < len(own_classes) if naming.unknown else slice(None)
            code = score_scales.guess_scored_class(
                roles,
                scores[known],
                own_classes,
                checks,
                truth=truth[known],
                predicted=None if predicted is None else predicted[known],
                positive=positive,
                was_chosen=score_was_chosen,
            )
            if roles.score and predicted is not None:
                stated = score_scales.guess_if_too_small(
                    stated, scores, checks, is_true=truth == code, is_predicted=predicted == code
                )
            stated, scores = _settle_scale(replace(stated, classes=(classes[code],)), scores, row_numbers, checks)
            if naming.unknown and len(own_classes) == 2 and stated.kind != "raw":
                kind: ScoreKind = "logits" if stated.kind == "logit" else "probabilities"
                pair = classes[1 - code], classes[code]
                stated = replace(stated, kind=kind, classes=pair, cut=None, is_split_single=True)
                scores = split_single_score(scores, stated)
        layout = Layout(stated, naming.pred, naming.truth, unknown=naming.unknown)
        output = build_output(layout, classes, predicted, scores, variants)
        if naming.unknown:
            checks.append(report_unknown_labels(naming.unknown, has_one_score=output.single_score is not None))
        if roles.score:  # percentages only by their name, so thresholds are not shown as "/ 100"
            output = replace(output, in_percent=False)
        return Dataset(self.name, output, truth, row_numbers=row_numbers, layout=layout)

    def _name_classes(
        self, rows: Array | None, others: Array, stated: ScoreColumns | None, scores: Array | None, positive: str | None
    ) -> Naming:
        """Return the model's own classes, settled on their rows alone, and after them the unknown ones."""
        truth, pred, roles = self.truth, self.pred, self.roles
        if self.unknown:
            truth = truth.renamed([None if name in self.unknown else name for name in truth.names])
            places = np.arange(len(truth.codes)) if rows is None else rows
            is_known = truth.codes[places] >= 0
            if not is_known.any():
                raise InputError(f"Every row's truth is {quote_list(self.unknown)}. Add rows of the model's classes.")
            rows, others = places[is_known], np.r_[others, places[~is_known]]
            scores = None if scores is None else scores[is_known]
        if rows is not None and len(others):
            truth, pred, scores = _add_unseen_labels(truth, pred, rows, others, scores)
        else:
            truth, pred = truth.take(rows), pred and pred.take(rows)
        naming = settle_classes(
            roles,
            truth,
            pred,
            self.checks,
            scores=scores,
            score_names=self.score_names,
            class_list=self.values.sheet.class_list,
            positive=positive,
        )
        # Probabilities that fall short of 1 have lost a column, whose class the model does know.
        is_short = stated and stated.kind == "probabilities" and scores is not None and not sums_to(1, scores[:1000])
        own = [] if is_short or roles.unknown == NO_UNKNOWN else list(naming.scored or roles.classes)
        return set_unknown_classes(naming, self.unknown, [*own, *self.answers] if own else naming.classes)

    def add_unscored(self, model: Dataset, rows: Array | None, unscored: Array) -> Dataset:
        """Return the model on all these rows, from that on those which have a score."""
        layout, output = model.layout, model.output.add_unscored(unscored)
        assert layout.truth is not None
        if layout.is_graded:
            kept = slice(None) if rows is None else rows
            truth = self.truth.codes[kept]
            predicted = predict_all_right(len(truth))
            for is_empty in self.empty_answers.values():
                predicted[is_empty[kept]] = NO_ANSWER
            return replace(model, output=replace(output, predicted=predicted), true_codes=truth)
        if self.pred and layout.pred:  # a label without a score keeps its verdict
            output = replace(output, predicted=encode_labels(self.pred.take(rows), layout.pred, model.classes))
        truth = encode_labels(self.truth.take(rows), layout.truth, model.classes)
        return replace(model, output=output, true_codes=truth)


def _add_unseen_labels(
    truth: Labels, pred: Labels | None, rows: Array, others: Array, scores: Array | None
) -> tuple[Labels, Labels | None, Array | None]:
    """Return the labels and scores of the rows, and one more for each label that only the `others` have."""
    examples = _find_unseen(truth, rows, others)
    if pred is not None:
        examples = np.r_[examples, _find_unseen(pred, rows, others)]
    if scores is not None and len(examples):
        scores = np.concatenate([scores, scores[:1].repeat(len(examples), axis=0)])

    def take_with_examples(labels: Labels) -> Labels:  # what an example lacks, it borrows from the first row
        return labels.take(np.r_[rows, np.where(labels.codes[examples] < 0, rows[0], examples)])

    return take_with_examples(truth), pred and take_with_examples(pred), scores


def _find_unseen(labels: Labels, rows: Array, others: Array) -> Array:
    """Return one of the `others` for each label that none of the rows has."""
    codes, firsts = np.unique(labels.codes[others], return_index=True)
    return others[firsts[(codes >= 0) & ~np.isin(codes, labels.codes[rows])]]


def _settle_scale(
    stated: ScoreColumns, scores: Array, row_numbers: Array | None, checks: list[Check]
) -> tuple[ScoreColumns, Array]:
    """Return the columns with their unit, and their validated scores in plain units."""
    if stated.kind in ("logit", "raw"):
        least_reach = None if stated.cut is None else _CERTAIN_LOGIT if stated.kind == "logit" else 1
        scores = _bound_infinities(scores, stated.columns[0], checks, least_reach)
        if stated.cut is None:
            stated = score_scales.guess_raw_scale(stated, scores, checks)
        return stated, convert_units(scores, stated)
    if stated.kind != "logits":
        stated = replace(stated, unit=score_scales.guess_unit(stated, scores, checks))
    scores = convert_units(scores, stated)
    if stated.kind != "logits":
        check_range(stated, scores, row_numbers, checks)
    if scores.ndim > 1:
        check_sums(stated, scores, row_numbers, checks)
    return stated, scores


def _bound_infinities(scores: Array, column: str, checks: list[Check], least_reach: float | None = None) -> Array:
    """Return infinities as values just past the finite ones, which ranks them the same, and `least_reach` from 0."""
    is_infinite = np.isinf(scores)
    if not is_infinite.any():
        return scores
    ends = np.append(scores[np.isfinite(scores)], [] if least_reach is None else [-least_reach, least_reach])
    low, high = (ends.min(), ends.max()) if len(ends) else (-1.0, 1.0)
    finding = f"{quoted(column)} is infinite in {count(int(is_infinite.sum()), 'row')}, ranked as its most extreme."
    checks.append(Remark("info", finding, "This needs no action."))
    step = 1e-9 * max(-low, high, 1)
    return np.clip(scores, low - step, high + step)


def read_variants(values: Values, roles: Roles, rows: Array | None, checks: list[Check]) -> dict[str, UserVariant]:
    if both := set(roles.wrongness) & set(roles.sureness):
        raise InputError(f"{quote_list(both)} cannot mean both more likely wrong and more likely right. Choose one.")
    variants = {}
    for column in (*roles.wrongness, *roles.sureness):
        scores = read_column(values, column)
        scores = _bound_infinities(scores if rows is None else scores[rows], column, checks)
        higher_is_wrong, is_empty = column in roles.wrongness, np.isnan(scores)
        if is_empty.all():
            checks.append(Check("warning", f"{quoted(column)} is empty, so it is no scoring variant.", "Fill it in."))
            continue
        if is_empty.any():
            where = name_rows(is_empty, None if rows is None else rows + 1)
            finding = f"{quoted(column)} is empty in {where}. That variant ranks such rows as the most likely wrong."
            remedy = "Fill it in for a fair comparison; other results are not affected."
            checks.append(Check("warning", finding, remedy))
            worst, outward = (np.nanmax(scores), np.inf) if higher_is_wrong else (np.nanmin(scores), -np.inf)
            scores = np.where(is_empty, np.nextafter(worst, outward), scores)
        variants[column] = UserVariant(scores, higher_is_wrong)
    return variants
