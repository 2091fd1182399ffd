"""A model beside its baseline: the rows that they are compared on, and their differences."""

from dataclasses import dataclass
from functools import cached_property

from errdash.evaluation import runs
from errdash.evaluation.metric import Metric
from errdash.evaluation.metric_table import (
    METRICS,
    changed_counts,
)
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.pairing import Pairing, align_models, pair_rows
from errdash.evaluation.runs import RunDesign
from errdash.metrics.significance import Difference
from errdash.wording import count


@dataclass(frozen=True)
class Contrast:
    """The model's value minus the baseline's, on one metric."""

    metric: Metric
    difference: Difference
    p_adjusted: float
    verdict: str | None  # None where the rows cannot rank the models
    is_paired: bool
    sampled_rows: int | None  # their number, where the difference is from an engine's sample

    @property
    def loss(self) -> float:
        """How much worse the model is than the baseline; negative where it is better."""
        return as_loss(self.metric, self.difference.estimate.value or 0)

    @property
    def is_tested(self) -> bool:
        return self.verdict is not None and self.difference.estimate.low is not None


def as_loss(metric: Metric, value: float) -> float:
    """Return the value on a scale where lower is better."""
    return -value if metric.higher_is_better else value


@dataclass(frozen=True, eq=False)
class Comparison:
    """A model against the baseline. If they are paired, both are narrowed to their shared rows."""

    baseline: ModelEvaluation
    model: ModelEvaluation
    pairing: Pairing
    design: RunDesign | None  # None where neither model has runs
    contrasts: list[Contrast]

    @classmethod
    def of(cls, baseline: ModelEvaluation, model: ModelEvaluation) -> "Comparison":
        pairing = pair_rows(baseline.test_rows, model.test_rows)
        models = align_models(baseline, model)
        return cls(*models, pairing, RunDesign.of(*models, pairing.paired), [])

    @property
    def first_runs(self) -> "Comparison | None":
        """Where the models repeat the same rows, but not in step: one run of each, which can be paired."""
        if self.pairing.paired or self.design is None or not self.design.share_rows:
            return None
        first_runs = [next(iter(runs.split_by_run(model).values())) for model in (self.baseline, self.model)]
        pair = Comparison.of(*first_runs)
        return pair if pair.pairing.paired else None

    @cached_property
    def samples(self) -> "Comparison | None":
        """Where an engine counted a model, which loses the rows: the models on its samples, if those can be paired."""
        if self.baseline.sample is None and self.model.sample is None:
            return None
        pair = Comparison.of(self.baseline.single_rows, self.model.single_rows)
        return pair if pair.is_paired else None

    @property
    def paired_rows(self) -> "Comparison":
        """The comparison whose rows go together one to one, if there is any."""
        pair = self.samples or self
        return pair.first_runs or pair

    @property
    def is_paired(self) -> bool:
        return self.paired_rows.pairing.paired

    @property
    def can_rank(self) -> bool:
        """Rows that a filter picked by one model's answers favour one side, so no test on them gives a verdict."""
        return not self.model.is_selected_by_answers

    @property
    def how(self) -> str:
        if self.samples is not None:
            rows = count(self.samples.model.test_rows.row_count, "row")
            return (
                f"Differences and changed rows are from a sample of {rows}, with its intervals, unless an unpaired "
                f"test on all rows is sharper. In the sample: {self.samples.how}"
            )
        rows = self.pairing.how if self.first_runs is None else "Paired on the rows of each model's first run."
        return rows if self.design is None else f"{self.design.how} {rows}"

    @property
    def has_changes(self) -> bool:
        """Whether it makes sense to ask which rows one model fixes and the other breaks."""
        return self.is_paired and any(contrast.metric is METRICS["accuracy"] for contrast in self.contrasts)

    def count_changes(self) -> tuple[float, float]:
        """Return how many rows the model fixes, and how many it breaks."""
        pair = self.paired_rows
        return changed_counts(pair.baseline.decisions.decided_rows, pair.model.decisions.decided_rows)
