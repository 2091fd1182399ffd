"""What a rule was asked to achieve, and on what that rests."""

from dataclasses import dataclass
from typing import Self

from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.policy.fit import list_targets_met
from errdash.wording import listed, plain_percent, quoted


@dataclass(frozen=True)
class Promise:
    """A target that was not asked for is None; a threshold that was typed in promises nothing."""

    min_recall: float | None = None  # the share of the positives that are flagged, or with a band that do not pass
    min_precision: float | None = None  # among the flagged rows
    guaranteed: bool = False  # those two hold with `certainty`; otherwise they were only met on the rows that chose
    max_error: float | None = None  # among the rows that are not reviewed; always holds with `certainty`
    review_budget: float | None = None  # of the rows that a band leaves
    certainty: float = 0.95
    assumptions: tuple[str, ...] = ()

    @classmethod
    def of(cls, model: ModelEvaluation) -> Self:
        asked, met = model.options, list_targets_met(model.policy.decision, model.options)
        max_error = model.policy.promise_on("error_rate")
        targets = (met.get("recall", met.get("caught")), met.get("precision"), asked.guaranteed and bool(met))
        return cls(
            *targets, max_error.bound if max_error else None, asked.review_budget, asked.certainty, _assumptions(model)
        )

    @property
    def text(self) -> str:
        """Empty where nothing is promised."""

        def phrases(*targets: tuple[str, float | None]) -> list[str]:
            return [words.format(plain_percent(share)) for words, share in targets if share is not None]

        flags = phrases(
            ("a recall of at least {}", self.min_recall), ("a precision of at least {}", self.min_precision)
        )
        sure = flags * self.guaranteed + phrases(("at most {} errors among the accepted rows", self.max_error))
        tuned = flags * (not self.guaranteed) + phrases(("at most {} of the rows in review", self.review_budget))
        sentences = [f"Guaranteed with {plain_percent(self.certainty)} certainty: {listed(sure)}."] if sure else []
        if tuned:
            sentences.append(f"Chosen for {listed(tuned)}, without a guarantee for new rows.")
        return " ".join(sentences)


def _assumptions(model: ModelEvaluation) -> tuple[str, ...]:
    asked = model.options
    found = ["New rows come from the same model and the same population as the rows that chose the rule."]
    if asked.where:
        found.append(f"New rows meet the filter {listed([quoted(condition) for condition in asked.where])}.")
    if asked.weight:
        found.append(f"That population is the one that the weights in {quoted(asked.weight)} describe.")
    if asked.prevalence is not None:
        found.append(f"{plain_percent(asked.prevalence)} of new rows are truly {quoted(model.label)}.")
    unit = f"Groups of {quoted(asked.group)}" if asked.group else "Rows"
    return (*found, f"{unit} are independent of each other, and the model was not trained on them.")
