"""A study with its engines' samples replaced by counts of all rows, exact at the thresholds in force."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from errdash.data.dataset import Dataset
from errdash.engines.upload import EngineUpload
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics.arrays import Array
from errdash.options import DECISION_OPTIONS, REJECT_OPTIONS, Options
from errdash.policy.policy import Policy
from errdash.study.related_files import choose_run_pattern, group_runs
from errdash.study.study import Study

if TYPE_CHECKING:
    from errdash.engines.counting import Counts


@dataclass(frozen=True, eq=False)
class EngineStudy:
    as_read: Study
    options: Options
    counts: Mapping[Dataset, "Counts | Dataset"]  # by each model that was read from a sample

    @classmethod
    def of(cls, study: Study, options: Options) -> "EngineStudy":
        counts: dict[Dataset, Counts | Dataset] = {}
        for source in study.sources:
            if isinstance(source.upload, EngineUpload):
                from errdash.engines.counting import count_models  # Narwhals is slow to import

                results = count_models(source.upload, source.roles, source.models, options)
                counts.update(zip(source.models, results, strict=True))
        return cls(study, options, counts)

    @property
    def study(self) -> Study:
        study = self.as_read
        for source in study.sources:
            if results := [self.counts[model] for model in source.models if model in self.counts]:
                models = tuple(result if isinstance(result, Dataset) else result.dataset for result in results)
                study = study.replace_source(source, replace(source, models=models))
        return study

    def recount_split_bins(self, models: list[ModelEvaluation]) -> "EngineStudy | None":
        """Return the study with every bin that a threshold splits unrounded, or None if none is split."""
        if not self.counts or not self.options.has(*DECISION_OPTIONS, *REJECT_OPTIONS):
            return None
        runs, recounts = group_runs(self.study, choose_run_pattern(self.study, self.options)), {}
        for model in models:
            sources = {dataset.source for _, dataset in runs.get(model.name, ())}
            for sample, counts in self.counts.items():
                if not isinstance(counts, Dataset) and counts.dataset.source in sources:
                    recount = counts.recount_split_bins(partial(_find_sides, model.policy))
                    if recount is not counts:
                        recounts[sample] = recount
        return replace(self, counts={**self.counts, **recounts}) if recounts else None


def _find_sides(policy: Policy, dataset: Dataset) -> Iterator[Array]:
    """Yield, for each of the policy's thresholds, the side that the rows are on."""
    decisions = policy.apply(dataset)
    if policy.decision is not None:
        yield policy.decision.flags(decisions.class_question.ranked())
        yield policy.decision.passes(decisions.class_question.ranked())
    if policy.rejection is not None and policy.error_score is not None:
        yield policy.rejection.accepts(policy.error_score.compute(decisions.relabelled_rows).values)
