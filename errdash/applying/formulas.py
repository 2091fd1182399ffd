"""A rule's arithmetic as Narwhals expressions. It follows `decide` step by step, so that ties fall alike."""

import math

import narwhals as nw
import numpy as np
from scipy.special import logit

from errdash.applying.rule import SavedRule
from errdash.applying.set_rows import spell_label
from errdash.engines.formulas import (
    OF_LOGITS,
    OF_PROBABILITIES,
    SHORT,
    Steps,
    complement,
    either,
    largest,
    odds_against_top,
    remove_noise,
    smallest,
    softmax,
    total,
)
from errdash.policy.label_sets import LabelSets
from errdash.problems import InputError


def explain_inexpressible(what: str) -> InputError:
    return InputError(
        f"A rule {what} cannot be applied inside an engine. "
        "Apply it to a file or a pandas DataFrame, part by part, or make a rule on the confidence or on a column."
    )


class Formulas:
    """`scores` are in plain units: one for each of the rule's classes, or a single one. `stated` is the predicted
    label's code, where a column gives it."""

    def __init__(self, rule: SavedRule, steps: Steps, scores: list[nw.Expr], stated: nw.Expr | None) -> None:
        self._rule, self._steps, self._scores = rule, steps, scores
        roles, decision = rule.roles.scores, rule.policy.decision
        self._kind = roles.kind if roles else None
        self._is_matrix = self._kind in ("probabilities", "logits")
        self.classes = rule.judged_classes
        self._positive = self.classes.index(rule.policy.label)
        self._own = 1  # the class that a single score is for
        if roles and roles.classes and not rule.roles.is_multi_label and self.classes == rule.classes:
            self._own = rule.classes.index(roles.classes[-1])
        if decision is None:
            self.zone, predicted = nw.lit("accept"), self._predict_unaided() if stated is None else stated
        else:
            self._ranked = ranked = steps.one(self._class_score(stated))
            self._flagged = ranked >= float(decision.ranked(decision.high))
            passed = ranked < float(decision.ranked(decision.passes_below))
            self.zone = either(self._flagged, nw.lit("flag"), either(passed, nw.lit("pass"), nw.lit("review")))
            rival = nw.lit(1 - self._positive) if len(self.classes) == 2 else self._find_likeliest(self._positive)
            predicted = either(self._flagged, nw.lit(self._positive), rival)
        self.predicted = steps.one(predicted)

    def wrongness(self, signals: dict[str, nw.Expr]) -> nw.Expr:
        policy = self._rule.policy
        assert policy.error_score is not None
        key = policy.error_score.key
        if self._rule.score_source == "column":
            return signals[key] * (1.0 if self._rule.signals[key] else -1.0)
        is_shifted = policy.decision is not None and len(self.classes) == 2
        key = key.removesuffix("_computed")
        if key in OF_PROBABILITIES:
            return OF_PROBABILITIES[key](self._steps, self._distribution())
        if key in OF_LOGITS:
            return OF_LOGITS[key](self._steps, self._scores)
        if key not in ("confidence", "distance"):
            raise explain_inexpressible(f"on the variant {key}")
        return self._distance() if key == "distance" else self._shifted_doubt() if is_shifted else self._doubt()

    def express_sets(self, sets: LabelSets) -> tuple[nw.Expr, nw.Expr, nw.Expr]:
        """Return each set as a JSON list, its size, and whether it is exactly the predicted label."""
        chances = self._distribution()
        if not self._is_matrix and self._own == 1:  # the single score came first
            chances = chances[::-1]
        thresholds = dict(zip(sets.classes, sets.thresholds, strict=True))
        members = {
            code: chances[code].clip(0.0, 1.0) >= thresholds[label]
            for code, label in enumerate(self.classes)
            if label in thresholds
        }
        names = (nw.when(is_in).then(nw.lit(spell_label(self.classes[code]))) for code, is_in in members.items())
        listed = nw.concat_str(*names, separator=", ", ignore_nulls=True).fill_null("")
        size = self._steps.one(total([is_in.cast(nw.Int32) for is_in in members.values()]))
        only = total([is_in.cast(nw.Int32) * code for code, is_in in members.items()])
        return nw.concat_str(nw.lit("["), listed, nw.lit("]")), size, (size == 1) & (only == self.predicted)

    def _cut(self) -> float:
        roles = self._rule.roles.scores
        if roles is None or roles.cut is None:
            raise explain_inexpressible("without a threshold or a column of predicted labels")
        return roles.cut

    def _predict_unaided(self) -> nw.Expr:
        if self._is_matrix:
            return self._find_likeliest()
        return either(self._scores[0] >= self._cut(), nw.lit(self._own), nw.lit(1 - self._own))

    def _find_likeliest(self, but: int | None = None) -> nw.Expr:
        """The first of equals."""
        rivals = {code: score for code, score in enumerate(self._scores) if code != but}
        top = self._steps.one(largest(rivals.values()))
        return smallest(either(score == top, nw.lit(code), nw.lit(len(self.classes))) for code, score in rivals.items())

    def _class_score(self, stated: nw.Expr | None) -> nw.Expr:
        score = self._scores[self._positive if self._is_matrix else 0]
        if self._kind == "logits":
            others = [rival for code, rival in enumerate(self._scores) if code != self._positive]
            top, shares = odds_against_top(self._steps, others)
            return score - top - total(shares).log()
        if self._kind == "confidence" and stated is not None:
            return either(stated == self._positive, score, complement(score))
        return score if self._is_matrix or self._own == self._positive else score * -1.0

    def _distribution(self) -> list[nw.Expr]:
        if self._kind == "probabilities":
            return self._scores
        if self._kind in ("probability", "confidence"):
            return [self._scores[0], self._steps.one(complement(self._scores[0]))]
        return softmax(self._steps, self._scores if self._is_matrix else [self._scores[0], self._scores[0] * 0.0])

    def _doubt(self) -> nw.Expr:
        score, is_own = self._scores[0], self.predicted == self._own
        if self._kind == "confidence":
            return complement(score)
        if self._kind == "probability":
            return either(is_own, complement(score), score)
        if self._kind == "logit":
            return self._from_log_odds(either(is_own, score, score * -1.0))
        shares = enumerate(self._distribution())
        if self._kind == "logits":  # the others' sum keeps the digits of a tiny doubt
            return total([either(self.predicted == code, nw.lit(0.0), share) for code, share in shares])
        picked = total([either(self.predicted == code, share, nw.lit(0.0)) for code, share in shares])
        return complement(self._steps.one(picked))

    def _from_log_odds(self, gap: nw.Expr) -> nw.Expr:
        gap = self._steps.one(gap)
        return largest([1.0 / (1.0 + gap.exp()), 1e-300 / gap.clip(1.0)])

    def _shifted_doubt(self) -> nw.Expr:
        decision = self._rule.policy.decision
        assert decision is not None
        ends = [decision.passes_below, decision.high] if decision.origin is None else [decision.origin] * 2
        if decision.scale.is_probability:
            ends = np.clip(ends, 1e-12, 1 - 1e-12).tolist()
        if self._kind in ("logits", "logit", "raw"):
            low, high = logit(ends).tolist() if decision.scale.is_probability else ends
            gap = either(self._flagged, self._ranked - high, low - self._ranked)
            if all(math.isfinite(end) and np.rint(end * SHORT) / SHORT == end for end in (low, high)):
                gap = remove_noise(self._steps.one(gap), self._ranked)
            return gap * -1.0 if self._kind == "raw" else self._from_log_odds(gap)
        if self._kind == "probability" and self._own != self._positive:
            own, other = complement(self._scores[0]), self._scores[0]
        else:
            own, other = self._ranked, complement(self._ranked)
        own, other = self._steps.all([own.clip(0.0, 1.0), other.clip(0.0, 1.0)])
        threshold = either(self._flagged, nw.lit(ends[1]), nw.lit(ends[0]))
        ahead, behind = own * (1.0 - threshold), other * threshold
        return either(self._flagged, behind, ahead) / (ahead + behind)

    def _distance(self) -> nw.Expr:
        beyond = self._scores[0] - self._cut()
        return either(self.predicted == self._own, beyond * -1.0, beyond)
