"""For one candidate truth: every pairing of predicted labels with scores, and which pairings are separate models."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from errdash.schema import evidence
from errdash.schema.assignment import Roles
from errdash.schema.columns import FEW_ROWS, Columns, Tag
from errdash.schema.evidence import CONTRADICTS, DECIDES, FITS, Scores, rate_skill, weigh_sample
from errdash.schema.label_candidates import Prediction, Truth, find_predictions
from errdash.schema.labels import align_codes, is_gap
from errdash.schema.measures import SIGNIFICANT_Z, compute_auc, in_unit_range, measure_separation, rank_correlation
from errdash.schema.names import split_words, suggests
from errdash.schema.score_candidates import ScoreFinder

_MAX_PAIRS = 100  # past this, only columns named for the same model are paired


@dataclass(frozen=True, eq=False)
class Output:
    """One model's predicted labels, its scores, or both."""

    pred: Prediction | None
    scores: Scores | None
    role: str  # the field of `Roles` that the scores fill
    points: float
    has_skill: bool

    @property
    def columns(self) -> set[str]:
        return {*([self.pred.column] if self.pred else []), *(self.scores.columns if self.scores else ())}

    @property
    def main_column(self) -> str:
        return self.pred.column if self.pred else self.roles.score_columns[0]

    @property
    def tag(self) -> Tag:
        tags = [part.tag for part in (self.pred, self.scores) if part]
        return tags[0] if all(tags) else ()

    @property
    def is_named(self) -> bool:
        return bool(self.pred and self.pred.name_points > 0) or bool(self.scores and self.scores.points > 0)

    @property
    def untagged_words(self) -> list[str]:
        """The part of the name that the columns of several models share: pred for pred_svm."""
        return [word for word in split_words(self.main_column) if word not in self.tag]

    @property
    def name(self) -> str:
        """svm for pred_svm; the column's own name where the tag is all of it, or only a number."""
        if split_words(self.main_column) == self.tag or all(map(str.isdecimal, self.tag)):
            return self.main_column
        return "_".join(self.tag)

    @property
    def roles(self) -> Roles:
        fields: dict[str, Any] = {"pred": self.pred.column} if self.pred else {}
        if self.scores:
            fields[self.role] = self.scores.columns[0] if self.role == "confidence" else self.scores.columns
        return Roles(**fields)


@dataclass(frozen=True, eq=False)
class OutputFinder:
    table: Columns
    given: Roles
    truth: Truth

    def find_outputs(self, free: Sequence[str]) -> list[Output]:
        """Return the outputs among the `free` columns, best first. A part that the user gave is in all of them."""
        preds = list(find_predictions(self.table, self.given, self.truth, free))
        finder = ScoreFinder(self.table, self.truth.columns, self._collect_classes(preds, free))
        given_scores = self.given.score_columns
        candidates = [finder.read_given(given_scores)] if given_scores else finder.find_candidates(free)
        is_crowded = len(preds) * len(candidates) >= _MAX_PAIRS
        outputs = []
        for pred, scores in product([*preds, None], [*candidates, None]):
            if pred and scores:
                if not (is_crowded and _have_different_tags(pred, scores)) and pred.column not in scores.columns:
                    outputs.append(self._rate_pair(pred, scores, len(free)))
            elif pred and not given_scores:
                outputs.append(self._rate_prediction(pred, len(free)))
            elif scores and not self.given.pred:
                outputs.append(self._rate_scores(scores, len(free)))
        return sorted(filter(None, outputs), key=lambda o: (-round(o.points, 9), sorted(map(str.casefold, o.columns))))

    def choose_models(self, outputs: list[Output]) -> list[Output]:
        """Return the best output and those of other models, in the file's order but with an unnamed model first."""
        models = outputs[:1]
        if not (self.given.pred or self.given.score_columns):
            for output in outputs[1:]:
                is_unused = not any(output.columns & model.columns for model in models)
                if is_unused and self._is_another_model(output, models):
                    models.append(output)
        # A score that its namesake's labels contradict is neither their probability nor a second model of that name.
        labelled = {model.tag for model in models if model.tag and model.pred and not model.scores}
        models = [model for model in models if model.pred or model.tag not in labelled]
        positions = {column: position for position, column in enumerate(self.table.sheet.columns)}
        return sorted(models, key=lambda model: (bool(model.tag), min(positions[column] for column in model.columns)))

    def find_unused(self, outputs: list[Output], models: list[Output]) -> Iterator[Output]:
        """Yield the outputs that got no role, though their name or their skill suggests one."""
        seen = set().union(*(model.columns for model in models))
        for output in outputs:
            pred = output.pred
            if output.columns & seen or (pred and output.scores) or any(self.are_same(output, m) for m in models):
                continue
            if pred:
                fills_a_gap = pred.match_points >= evidence.SAME_WORDS and not any(model.pred for model in models)
                is_notable = pred.skill < 1 and (pred.name_points >= 5 or (fills_a_gap and pred.skill > 0.2))
            else:
                is_notable = output.is_named and (output.has_skill or not output.tag)
            if is_notable:
                seen |= output.columns
                yield output

    def are_same(self, output: Output, model: Output) -> bool:
        """Return whether the output is only another form of the model's, or holds its second choices."""
        if output.pred and model.pred:
            columns = output.pred.column, model.pred.column
            first, second = map(self.table.labels, columns)
            are_ranks = all(pred.tag and pred.tag[0].isdecimal() for pred in (output.pred, model.pred))
            if are_ranks and not (align_codes(first, second) == first.codes).any():
                return True
            return output.pred.tag == model.pred.tag and self.table.are_recodings(*columns)
        if not output.scores or not model.scores or output.scores.tag not in (model.scores.tag, model.tag):
            return False
        if not output.scores.is_single or not model.scores.is_single or model.role == "confidence":
            return True
        return abs(rank_correlation(output.scores.values, model.scores.values)) > 0.99

    def is_true_class_probability(self, pred: Prediction, scores: Scores) -> bool:
        if self.truth.labels is None or not scores.is_single or not in_unit_range(scores.values):
            return False
        is_wrong = ~self._find_correct_rows(pred)
        return bool(is_wrong.sum() >= 3 and compute_auc(scores.values, is_wrong) == 0)

    def _collect_classes(self, preds: list[Prediction], free: Sequence[str]) -> list[str]:
        """Return the classes that score columns could be named for."""
        truth = self.truth.labels
        sources = [self.table.labels(pred.column) for pred in preds if pred.match_points > 0 or not truth][:3]
        names = dict.fromkeys(name for labels in (truth, *sources) if labels for name in labels.names)
        model_tags = {pred.tag for pred in preds}  # prob_1 beside pred_1 is for model 1, not for class 1
        last_words = {split_words(column)[-1:] for column in free}  # prob_none makes "none" a class
        classes = [name for name in names if (name,) not in model_tags]
        return [name for name in classes if not is_gap(name) or split_words(name) in last_words]

    def _find_correct_rows(self, pred: Prediction) -> np.ndarray:
        truth = self.truth.labels
        if truth is None:
            return np.ones(self.table.rows, bool)
        return align_codes(truth, self.table.labels(pred.column)) == truth.codes

    def _has_skill(self, pred: Prediction) -> bool:
        return pred.skill > SIGNIFICANT_Z / np.sqrt(self.table.rows)

    def _rate_agreement(self, pred: Prediction) -> float:
        if self.truth.labels is None:
            return 0
        return pred.match_points + rate_skill(pred.skill, self.table.rows) - self._penalize_copy(pred)

    def _penalize_copy(self, pred: Prediction) -> float:
        """Return the points against a column that is the truth in any coding, and so is likelier its copy."""
        table, truth = self.table, self.truth.roles.truth
        if table.name(pred.column).is_output:
            return 0
        can_compare = truth is not None and not table.is_block(truth) and table.rows >= FEW_ROWS
        is_copy = pred.skill == 1 or (can_compare and table.are_recodings(truth or "", pred.column))
        return 8 * weigh_sample(table.rows) if is_copy else 0

    def _rate_prediction(self, pred: Prediction, n_free: int) -> Output | None:
        has_skill = self._has_skill(pred)
        is_unmarked = pred.name_points < 0 and pred.match_points < evidence.SAME_WORDS
        if is_unmarked and n_free > 1 and not self.given.pred and not (has_skill and pred.skill > 0.3):
            return None  # any yes-or-no feature has the classes 0 and 1
        return Output(pred, None, "", pred.name_points + self._rate_agreement(pred), has_skill)

    def _rate_class_scores(self, pred: Prediction | None, scores: Scores, n_free: int) -> Output | None:
        """Rate the scores against the truth. None where neither their name nor their skill speaks for them."""
        truth, rows = self.truth.labels, self.table.rows
        skill, has_skill = scores.measure_skill(truth) if truth else (0.0, False)
        is_credible = has_skill or (rows < FEW_ROWS and skill > 0.2)
        has_alternative = n_free > (2 if pred else 1) and not self.given.score_columns
        if scores.points < 0 and has_alternative and not is_credible:
            return None
        points = scores.points
        if truth:
            match_points = max(scores.rate_class_match(truth), pred.match_points if pred else -np.inf)
            points += match_points + rate_skill(skill, rows)
        return Output(pred, scores, scores.form, points, has_skill)

    def _rate_scores(self, scores: Scores, n_free: int) -> Output | None:
        output = self._rate_class_scores(None, scores, n_free)
        if output is None:
            return None
        truth, points = self.truth.labels, output.points
        if scores.is_single:
            needs_prediction = (truth and len(truth.keys) > 2) or scores.is_always_high
            if scores.is_named_confidence and needs_prediction and not self.given.score_columns:
                return Output(None, scores, "confidence", points - 3, has_skill=False)
            if "score" in scores.name.kinds and scores.label is None and scores.is_always_high:
                points += evidence.NEVER_BELOW_A_HALF
        if truth and scores.is_single and truth.keys == {"0", "1"}:
            is_scored = truth.spread([key == (scores.label or "1") for key in truth.key_per_name], False, bool)
            if output.has_skill and measure_separation(scores.values, is_scored)[0] < 0:
                points -= evidence.OTHER_CODING
        if truth and not any("truth" in self.table.name(column).kinds for column in self.truth.columns):
            points -= scores.penalize_perfection(truth)
        return replace(output, points=points)

    def _rate_pair(self, pred: Prediction, scores: Scores, n_free: int) -> Output | None:
        is_plain_score = scores.name.kinds in ({"score"}, {"confidence"}) and not scores.tag
        if is_plain_score and split_words(pred.column) == ("label",):
            pred = replace(pred, name_points=evidence.LABEL_AND_SCORE)
        if scores.is_single and self._is_confidence(pred, scores):
            return self._rate_confidence(pred, scores)
        output = self._rate_class_scores(pred, scores, n_free)
        if output is None or (link_points := self._rate_link(pred, scores)) is None:
            return None
        points = output.points + pred.name_points + link_points
        if self.truth.labels and pred.match_points <= 0:
            if scores.rate_class_match(self.truth.labels) <= 0:  # otherwise the scores translate the labels
                points += pred.match_points
            points -= evidence.OTHER_CODING
        return replace(output, points=points - self._penalize_copy(pred))

    def _is_confidence(self, pred: Prediction, scores: Scores) -> bool:
        """Return whether a single score is for the predicted class, and not for one fixed class."""
        if self.given.score_columns:
            return bool(self.given.confidence)
        labels, truth = self.table.labels(pred.column), self.truth.labels
        if len(labels.keys) > 2 or (truth and pred.match_points > 0 and len(truth.keys) > 2):
            return scores.label is None
        known = (labels.codes >= 0) & ~np.isnan(scores.values)
        if not known.any() or scores.label is not None:
            return scores.is_named_confidence
        # One class's score splits two predicted labels at a threshold, while a confidence is high for both.
        values, is_majority = scores.values[known], labels.codes[known] == np.argmax(labels.support)
        auc, is_share = compute_auc(values, is_majority), in_unit_range(values)
        is_high = is_share and values.min() >= 0.5
        if auc is None:
            return is_high or (scores.is_named_confidence and bool(np.median(values) >= 0.5))
        if is_high:
            return scores.is_named_confidence or 0 < auc < 1 or (~is_majority).sum() < 10  # so few split by accident
        # A threshold other than one half leaves some confidences below it, but unfolding them restores the split.
        unfolds = is_share and 0 < auc < 1 and compute_auc(np.where(is_majority, values, 1 - values), is_majority) == 1
        return unfolds or (scores.is_named_confidence and abs(auc - 0.5) <= 0.48)

    def _rate_confidence(self, pred: Prediction, scores: Scores) -> Output | None:
        """Rate a confidence, which is at least one in the number of classes and higher on the correct rows."""
        values, is_plain = scores.values, scores.points >= 4
        # A confidence with a stray value stays one, so that the value is reported.
        is_share = in_unit_range(values) or (scores.is_named_confidence and np.mean((values < 0) | (values > 1)) < 0.05)
        role = "confidence" if is_share or self.given.confidence else "sureness"
        if role == "sureness" and not (is_plain and self.table.is_fractional(scores.columns[0])):
            return None
        n_classes = max(len(self.table.labels(pred.column).keys), 2)
        clears_floor = is_share and np.mean(values < 0.9 / n_classes) < 0.05
        points = scores.points + (FITS if clears_floor else -2 if is_plain else CONTRADICTS)
        skill, has_skill = measure_separation(values, self._find_correct_rows(pred))
        is_paired = scores.tag in ((), pred.tag) and scores.points > 0
        if has_skill:
            points += 2 * np.sign(skill)
        elif not (is_paired and (clears_floor or (is_plain and scores.is_named_confidence))):
            points -= 8 * weigh_sample(self.table.rows)
        points = points + pred.name_points + self._rate_agreement(pred)
        if role == "confidence" and has_skill and skill < 0 and self._is_uncertainty(pred, values, n_classes):
            role = "wrongness"
        return Output(pred, scores, role, points, has_skill or self._has_skill(pred))

    def _is_uncertainty(self, pred: Prediction, values: np.ndarray, n_classes: int) -> bool:
        """Return whether values that rise with the errors can be neither a confidence nor one class's probability."""
        if self.given.confidence or not evidence.is_often_below_floor(values, n_classes):
            return False
        if n_classes == 2:
            return not (values > 0.5).any()
        return evidence.find_scored_class(values, self.table.labels(pred.column).codes) is None

    def _rate_link(self, pred: Prediction, scores: Scores) -> float | None:
        """Return the points for whether the labels can come from these class scores. None forbids the pair."""
        labels, are_two_models = self.table.labels(pred.column), _have_different_tags(pred, scores)
        if scores.decides(labels):
            return DECIDES - 2 if are_two_models else DECIDES
        if self.given.score and not self.given.pred and (pred.tag != scores.tag or not scores.name.is_output):
            return None  # the score that a user picks may be a rival to the model whose labels the file holds
        if self.given.pred and self.given.score_columns:
            return 0
        if pred.name_points < 0 or are_two_models or self.is_true_class_probability(pred, scores):
            return None
        if len(labels.names) > 1 and scores.measure_skill(labels)[0] > 0.8:  # as with one threshold for each group
            return FITS - 1
        if not self.table.name(pred.column).is_output or pred.tag not in ((), scores.tag):
            return None
        if pred.tag and scores.is_single and len(labels.names) == 2 and self.table.rows >= FEW_ROWS:
            return None  # beside other models, nothing would part them later
        return CONTRADICTS if scores.is_single and len(labels.names) > 1 else 0

    def _is_another_model(self, output: Output, models: list[Output]) -> bool:
        pred, scores, best = output.pred, output.scores, models[0]
        if (output.role == "confidence" and not pred) or any(self.are_same(output, model) for model in models):
            return False
        if not pred and scores and self.truth.labels and scores.rate_class_match(self.truth.labels) < 0:
            return False
        if (pred and pred.match_points < 0) or (not output.tag and any(m.pred and not m.tag for m in models)):
            return False
        is_sibling = bool(output.tag and best.tag) and output.untagged_words == best.untagged_words
        is_credible = output.has_skill or self.table.rows < FEW_ROWS
        if pred and best.pred and not output.is_named and best.pred.name_points == evidence.LEARNER:
            return self._is_like_model(pred, best.pred)
        if not output.is_named:
            return not best.is_named and bool(pred) == bool(best.pred) and (is_credible or bool(pred))
        if pred:
            return (is_sibling or is_credible) if pred.name_points >= 5 else (is_sibling and is_credible)
        assert scores is not None
        is_share = not scores.is_single or in_unit_range(scores.values)
        if best.scores and not best.pred and best.scores.name.kinds - {"filler"} == scores.name.kinds - {"filler"}:
            is_best_share = not best.scores.is_single or in_unit_range(best.scores.values)
            return is_share == is_best_share and (is_credible or (is_sibling and scores.points >= 3))
        return scores.points >= 3 and is_credible and (is_share or "logit" in scores.name.kinds)

    def _is_like_model(self, pred: Prediction, model: Prediction) -> bool:
        """Beside a column that bears a learner's name, return whether one of an unknown name is a model too."""
        table, truth = self.table, self.truth.labels
        if truth is None or table.name(pred.column).is_role or suggests("person", pred.column):
            return False
        if pred.match_points < model.match_points or not self._has_skill(pred) or self._penalize_copy(pred):
            return False
        if not truth.are_generic:
            return True
        # A feature can hold the same small numbers and follow the truth, but seldom is the only one.
        others = [c for c in table.sheet.frame if c not in table.row_keys and not table.name(c).is_role]
        numbers = [c for c in others if table.is_number(c) and not table.has_sampling_role(c)]
        has_features = any(not table.is_label(c) or not table.labels(c).keys <= truth.keys for c in numbers)
        has_same_classes = len(truth.keys) > 2 and table.labels(pred.column).keys == truth.keys
        return pred.skill >= model.skill * (0.8 if has_features else 0.5) and (has_same_classes or not has_features)


def _have_different_tags(pred: Prediction, scores: Scores) -> bool:
    return bool(pred.tag and scores.tag and pred.tag != scores.tag)
