"""For one candidate truth: every pairing of predicted labels with scores, and its points."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from errdash.schema import evidence
from errdash.schema.assignment import Roles
from errdash.schema.columns import FEW_ROWS, Columns, Tag, in_terms_of, is_gap
from errdash.schema.evidence import CONTRADICTS, DECIDES, FITS, Scores, name_points, separation, skill_points
from errdash.schema.labels import Labels
from errdash.schema.measures import auc, in_unit_range
from errdash.schema.names import suggests, words
from errdash.schema.scores import MOST_UNNAMED, ScoreFinder

MOST_PAIRS = 100  # past this, only columns named for the same model are paired


@dataclass(frozen=True)
class Prediction:
    column: str
    tag: Tag
    name_points: float
    match: float
    skill: float


@dataclass(frozen=True, eq=False)
class Output:
    """What one model said."""

    pred: Prediction | None
    scores: Scores | None
    role: str  # of the scores
    points: float
    has_skill: bool

    @property
    def columns(self) -> set[str]:
        return {*([self.pred.column] if self.pred else []), *(self.scores.columns if self.scores else ())}

    @property
    def tag(self) -> Tag:
        tags = [part.tag for part in (self.pred, self.scores) if part]
        return tags[0] if all(tags) else ()

    @property
    def is_named(self) -> bool:
        return bool(self.pred and self.pred.name_points > 0) or bool(self.scores and self.scores.points > 0)

    @property
    def pattern(self) -> tuple[str, ...]:
        """The name without the model's own words, which the columns of several models share."""
        part = self.pred or self.scores
        column = self.pred.column if self.pred else self.scores.columns[0] if self.scores else ""
        return tuple(word for word in words(column) if part and word not in part.tag)

    def roles(self) -> Roles:
        found: dict[str, Any] = {"pred": self.pred.column} if self.pred else {}
        if self.scores is not None:
            found[self.role] = self.scores.columns[0] if self.role == "confidence" else self.scores.columns
        return Roles(**found)

    def name(self) -> str:
        """svm for pred_svm; the column's own name where the tag is all of it, or says too little."""
        column = self.pred.column if self.pred else self.roles().score_columns[0]
        return column if words(column) == self.tag or all(map(str.isdecimal, self.tag)) else "_".join(self.tag)


@dataclass(frozen=True, eq=False)
class OutputFinder:
    table: Columns
    given: Roles
    truth_columns: tuple[str, ...]
    truth: Labels | None  # on the sampled rows

    def outputs(self, free: Sequence[str]) -> list[Output]:
        """Best first. A part that the user gave is in all of them."""
        given, preds = self.given, self._predictions(free)
        alike = [self.table.labels(one.column) for one in preds if one.match > 0 or not self.truth]
        classes = dict.fromkeys(
            name for labels in ([self.truth] if self.truth else []) + alike[:3] for name in labels.names
        )
        scored = {name for name in classes if is_gap(name) and any(words(c)[-1:] == words(name) for c in free)}
        classes = {
            name: None for name in classes if not any(one.tag == (name,) for one in preds)
        }  # prob_1, beside pred_1
        finder = ScoreFinder(
            self.table, self.truth_columns, [name for name in classes if not is_gap(name) or name in scored]
        )
        if columns := given.score_columns:
            is_matrix = len(columns) > 1 or self.table.is_block(columns[0])
            are_numbers = all(self.table.values.sample(column) is not None for column in columns)
            scores = [finder.matrix(columns, "") if is_matrix and are_numbers else finder.single(columns[0])]
        else:
            scores = finder.candidates(free)
        found = [
            output
            for pred in (*preds, *([] if given.pred else [None]))
            for one in (*scores, *([] if columns else [None]))
            if not (pred and one)
            or pred.tag == one.tag
            or not (pred.tag and one.tag)
            or len(preds) * len(scores) < MOST_PAIRS
            if (output := self._output(pred, one, len(free))) is not None
        ]
        return sorted(found, key=lambda output: (-round(output.points, 9), sorted(map(str.casefold, output.columns))))

    def _predictions(self, free: Sequence[str]) -> list[Prediction]:
        found, truth = [], self.truth
        truth_names = [words(self.table.as_in_file(column)) for column in self.truth_columns]
        for column in [self.given.pred] if self.given.pred else filter(self.table.is_label, free):
            name, tag = self.table.name(column), self.table.tag(column, self.truth_columns)
            is_other = name.is_score or suggests("outcome", column) or suggests("runner-up", column)
            points = name_points(evidence.PREDICTION_NAMES, name, bool(tag), evidence.UNNAMED_PREDICTION)
            if words(column) == ("y",):
                points = evidence.UNNAMED_PREDICTION
            elif not name.is_role and suggests("learner", column):
                points = evidence.LEARNER
            is_only = len(free) == 1 and "truth" not in name.kinds
            if self.table.from_truth_file and (is_only or words(column) in truth_names):
                points, tag = max(points, 5), ()  # a submission calls its answers what the solution calls the truth
            if column != self.given.pred and (is_other or (points < 0 and len(free) > MOST_UNNAMED)):
                continue
            said = self.table.labels(column)
            match = evidence.class_match(truth, said) if truth else 0
            if column == self.given.pred or match > 0 or (points >= 5 and not tag) or (match == 0 and points > 0):
                found.append(Prediction(column, tag, points, match, evidence.label_skill(truth, said) if truth else 0))
        return found

    def _output(self, pred: Prediction | None, scores: Scores | None, free: int) -> Output | None:
        truth, rows = self.truth, self.table.rows
        if scores is None:
            if pred is None:
                return None
            is_real = pred.skill > 3.3 / np.sqrt(rows)
            if (
                pred.name_points < 0
                and pred.match < evidence.SAME_WORDS
                and free > 1
                and not self.given.pred
                and not (is_real and pred.skill > 0.3)
            ):
                return None  # any yes-or-no feature has the classes 0 and 1
            return Output(pred, None, "", pred.name_points + self._against_truth(pred), is_real)
        if pred and pred.column in scores.columns:
            return None
        role = "score" if scores.form == "single" else scores.form
        if (
            pred
            and words(pred.column) == ("label",)
            and scores.name.kinds in ({"score"}, {"confidence"})
            and not scores.tag
        ):
            pred = replace(pred, name_points=evidence.LABEL_AND_SCORE)
        if (
            pred
            and scores.form == "single"
            and (self.given.confidence or (not self.given.score_columns and self._is_confidence(pred, scores)))
        ):
            return self._with_confidence(pred, scores)
        skill, is_real = scores.skill(truth) if truth else (0.0, False)
        if (
            scores.points < 0
            and free > 1 + bool(pred)
            and not self.given.score_columns
            and not (is_real or (rows < FEW_ROWS and skill > 0.2))
        ):
            return None
        points = scores.points
        if truth:
            points += max(scores.fit(truth), pred.match if pred else -np.inf) + skill_points(skill, rows)
        if pred is None:
            if (
                scores.form == "single"
                and scores.says_top
                and not self.given.score_columns
                and self._lacks_its_label(scores)
            ):
                return Output(None, scores, "confidence", points - 3, False)
            if (
                scores.form == "single"
                and "score" in scores.name.kinds
                and scores.label is None
                and self._is_high(scores)
            ):
                points += evidence.NEVER_BELOW_A_HALF
            is_sure = any("truth" in self.table.name(column).kinds for column in self.truth_columns)
            return Output(
                None, scores, role, points - (scores.too_good(truth) if truth and not is_sure else 0), is_real
            )
        link = self._link(pred, scores)
        if link is None:
            return None
        return Output(
            pred,
            scores,
            role,
            points
            + pred.name_points
            + link
            + min(pred.match, 0) * (scores.fit(truth) <= 0 if truth else 0)
            - evidence.OTHER_TERMS * bool(truth and pred.match <= 0)
            + self._copy_points(pred),
            is_real,
        )

    def _against_truth(self, pred: Prediction) -> float:
        return pred.match + skill_points(pred.skill, self.table.rows) + self._copy_points(pred) if self.truth else 0

    def _copy_points(self, pred: Prediction) -> float:
        """A column that never differs from the truth is likelier its copy than a prediction."""
        return (
            -8 * evidence.weight(self.table.rows)
            if pred.skill == 1 and not self.table.name(pred.column).is_output
            else 0
        )

    def _lacks_its_label(self, scores: Scores) -> bool:
        return (self.truth is not None and len(self.truth.keys) > 2) or self._is_high(scores)

    def _is_high(self, scores: Scores) -> bool:
        return not (scores.values < 0.5).any() and in_unit_range(scores.values)

    def _is_confidence(self, pred: Prediction, scores: Scores) -> bool:
        said = self.table.labels(pred.column)
        if max(len(said.keys), len(self.truth.keys) if self.truth and pred.match > 0 else 0) > 2:
            return scores.label is None
        return evidence.is_about_the_prediction(scores, said)

    def _with_confidence(self, pred: Prediction, scores: Scores) -> Output | None:
        """A confidence is at least one in the number of classes, and higher where the prediction is right."""
        values, said, rows = scores.values, self.table.labels(pred.column), self.table.rows
        # A confidence with a stray value stays one, so that the value is reported.
        is_share = in_unit_range(values) or (scores.says_top and np.mean((values < 0) | (values > 1)) < 0.05)
        is_plain, is_paired = scores.points >= 4, scores.tag == pred.tag or not scores.tag
        if (
            not is_share
            and not (is_plain and self.table.is_fractional(scores.columns[0]))
            and not self.given.confidence
        ):
            return None
        right = in_terms_of(self.truth, said) == self.truth.codes if self.truth else np.ones(rows, bool)
        skill, is_real = separation(values, right)
        clears_floor = is_share and np.mean(values < 0.9 / max(len(said.keys), 2)) < 0.05
        points = (
            scores.points + (FITS if clears_floor else -2 if is_plain else CONTRADICTS) + 2 * is_real * np.sign(skill)
        )
        if not is_real and not (is_paired and scores.points > 0 and (clears_floor or (is_plain and scores.says_top))):
            points -= 8 * evidence.weight(rows)
        role = "confidence" if is_share or self.given.confidence else "sureness"
        return Output(
            pred,
            scores,
            role,
            points + pred.name_points + self._against_truth(pred),
            is_real or pred.skill > 3.3 / np.sqrt(rows),
        )

    def _link(self, pred: Prediction, scores: Scores) -> float | None:
        """Whether the labels can come from these class scores. None where the two must not be paired."""
        said = self.table.labels(pred.column)
        if scores.decides(said):
            return DECIDES - 2 * bool(pred.tag and scores.tag and pred.tag != scores.tag)
        is_same_model = pred.tag == scores.tag or not pred.tag
        if self.given.score and not self.given.pred and (pred.tag != scores.tag or not scores.name.is_output):
            return None  # the score that a user picks may be a rival to the model whose labels the file holds
        if self.given.pred and self.given.score_columns:
            return 0
        if (
            pred.name_points < 0
            or (pred.tag and scores.tag and not is_same_model)
            or self.is_for_the_true_class(pred, scores)
        ):
            return None
        is_own = self.table.name(pred.column).is_output and pred.tag in ((), scores.tag)
        if len(said.names) < 2:
            return 0 if is_own else None
        if scores.skill(said)[0] > 0.8:  # as under another threshold, or one for each group
            return FITS - 1
        return None if not is_own else CONTRADICTS if scores.form == "single" else 0

    def is_for_the_true_class(self, pred: Prediction, scores: Scores) -> bool:
        if self.truth is None or scores.form != "single" or not in_unit_range(scores.values):
            return False
        wrong = in_terms_of(self.truth, self.table.labels(pred.column)) != self.truth.codes
        return bool(wrong.sum() >= 3 and auc(scores.values, wrong) == 0)
