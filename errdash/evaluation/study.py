"""Study: the files loaded together and the models in them. Every change makes a new one that shares the old data."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from errdash import reading
from errdash.evaluation.memo import size_of
from errdash.evaluation.model import Model
from errdash.problems import InputError
from errdash.reading import Check, Roles, Upload

MOST_FILES_TO_JOIN = 6


@dataclass(frozen=True, eq=False)
class Source:
    """A file and how it was understood. One that was not understood keeps its question, and has no models."""

    upload: Upload
    truth_file: Upload | None
    asked: Roles  # as the user gave them
    roles: Roles  # as far as they were resolved
    models: tuple[Model, ...] = ()
    checks: tuple[Check, ...] = ()
    question: str | None = None

    @classmethod
    def read(
        cls, upload: Upload, roles: Roles, truth_file: Upload | None = None, positive: str | None = None
    ) -> "Source":
        try:
            found = reading.interpret(upload, roles, truth_file=truth_file, positive=positive)
        except InputError as problem:
            return cls(upload, truth_file, roles, getattr(problem, "roles", roles), question=str(problem))
        return cls(upload, truth_file, roles, found.roles, tuple(map(Model.of, found.models)), found.checks)

    @cached_property
    def nbytes(self) -> int:
        """What the models hold. Their table is the upload's own, unless rows were dropped or joined."""
        each = (model.predictions for model in self.models)
        return sum(
            size_of(replace(rows, table=pd.DataFrame()) if rows.row_numbers is None and not self.truth_file else rows)
            for rows in each
        )

    @property
    def uploads(self) -> tuple[Upload, ...]:
        return (self.upload,) if self.truth_file is None else (self.upload, self.truth_file)


def _is_faultless(source: Source) -> bool:
    """As when a model's own answers were taken for the truth."""
    each = (model.predictions for model in source.models)
    return not source.asked.truth and all(np.all(rows.predicted == rows.truth) for rows in each)


def joined_with_truth(sources: list[Source], positive: str | None = None) -> list[Source]:
    """Files that fail alone, such as a submission and its solution, are joined where only one way works."""
    unanswered = [one for one in sources if one.truth_file is None and (one.question or _is_faultless(one))]
    ways = []
    for labels in [one for one in unanswered if one.question and 1 < len(unanswered) <= MOST_FILES_TO_JOIN]:
        others = (one for one in unanswered if one is not labels)
        joined = {one: Source.read(one.upload, one.asked, labels.upload, positive) for one in others}
        if not any(source.question for source in joined.values()):
            ways.append([joined.get(source, source) for source in sources if source is not labels])
    return ways[0] if len(ways) == 1 else sources


@dataclass(frozen=True, eq=False)
class Study:
    sources: tuple[Source, ...] = ()

    @property
    def models(self) -> list[Model]:
        """With distinct names."""
        models: dict[str, Model] = {}
        for model in (model for source in self.sources for model in source.models):
            name, copy = model.name, 1
            while name in models:
                copy += 1
                name = f"{model.name} ({copy})"
            models[name] = replace(model, predictions=replace(model.predictions, name=name), position=len(models))
        return list(models.values())

    def replacing(self, old: Source, *new: Source) -> "Study":
        return Study(tuple(one for source in self.sources for one in (new if source is old else [source])))
