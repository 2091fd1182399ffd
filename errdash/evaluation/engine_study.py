"""A study with its engines' samples replaced by counts of all rows, exact at the thresholds in force."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from errdash.data.dataset import Dataset
from errdash.engines.reduction import HIGH, LOW
from errdash.engines.table import EngineUpload
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics.arrays import Array
from errdash.options import DECISION_OPTIONS, REJECT_OPTIONS, Options
from errdash.study import in_engine, related_files
from errdash.study.in_engine import Counted
from errdash.study.study import Study


@dataclass(frozen=True, eq=False)
class EngineStudy:
    as_read: Study
    options: Options
    parts: Mapping[Dataset, Counted | Dataset]  # by each model that was read from a sample

    @classmethod
    def of(cls, study: Study, options: Options) -> "EngineStudy":
        parts: dict[Dataset, Counted | Dataset] = {}
        for source in study.sources:
            if isinstance(source.upload, EngineUpload):
                for place, model in enumerate(source.models):
                    parts[model] = in_engine.evaluated(source, place, options)
        return cls(study, options, parts)

    @property
    def study(self) -> Study:
        models = {old: new.model if isinstance(new, Counted) else new for old, new in self.parts.items()}
        sources = (
            replace(one, models=tuple(map(models.__getitem__, one.models))) if models.keys() & one.models else one
            for one in self.as_read.sources
        )
        return replace(self.as_read, sources=tuple(sources)) if models else self.as_read

    def recount_split_bins(self, models: list[ModelEvaluation]) -> "EngineStudy | None":
        """With every bin that a threshold splits unrounded, or None if none is split."""
        if not self.parts or not self.options.has(*DECISION_OPTIONS, *REJECT_OPTIONS):
            return None
        members, opened = related_files.group_runs(self.study, self.options.run_pattern), {}
        for evaluated in models:
            sources = {model.source for _, model in members.get(evaluated.name, ())}
            for key, part in self.parts.items():
                if isinstance(part, Counted) and part.kept.column is not None and part.model.source in sources:
                    ends = zip(_sides(evaluated, part.at(LOW)), _sides(evaluated, part.at(HIGH)), strict=True)
                    if np.any(split := np.logical_or.reduce([low != high for low, high in ends])):
                        opened[key] = part.opened(split)
        return replace(self, parts={**self.parts, **opened}) if opened else None


def _sides(model: ModelEvaluation, dataset: Dataset) -> Iterator[Array]:
    """For each of the policy's thresholds, the side that the rows are on."""
    policy = model.policy
    decisions = policy.apply(dataset)
    if policy.decision is not None:
        yield policy.decision.flags(decisions.class_question.ranked())
        yield policy.decision.passes(decisions.class_question.ranked())
    if policy.rejection is not None and policy.error_score is not None:
        yield policy.rejection.accepts(policy.error_score.compute(decisions.relabelled_rows).values)
