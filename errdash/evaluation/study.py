"""Study: the files loaded together and the models in them. Every change makes a new one that shares the old data."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from errdash import reading
from errdash.evaluation.conditions import Where, filtered
from errdash.evaluation.learning import Learned
from errdash.evaluation.memo import size_of
from errdash.evaluation.model import Model
from errdash.evaluation.settings import Settings, View
from errdash.problems import InputError
from errdash.reading import Check, Roles, Upload
from errdash.wording import listed, quoted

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


def joined_with_truth(sources: list[Source], positive: str | None = None) -> list[Source]:
    """Files that fail alone, such as a submission and its solution, are joined where only one way works."""
    unanswered = [source for source in sources if source.question and source.truth_file is None]
    ways = []
    for labels in unanswered if 1 < len(unanswered) <= MOST_FILES_TO_JOIN else ():
        others = (one for one in unanswered if one is not labels)
        joined = {one: Source.read(one.upload, one.asked, labels.upload, positive) for one in others}
        if not any(source.question for source in joined.values()):
            ways.append([joined.get(source, source) for source in sources if source is not labels])
    return ways[0] if len(ways) == 1 else sources


@dataclass(frozen=True, eq=False)
class Study:
    sources: tuple[Source, ...] = ()
    learned: tuple[tuple[Hashable, Learned], ...] = ()  # each with the scope of its model

    @property
    def models(self) -> list[Model]:
        """With distinct names, and with their learned variants."""
        models: list[Model] = []
        for model in (model for source in self.sources for model in source.models):
            name, copy = model.name, 1
            while any(name == earlier.name for earlier in models):
                copy += 1
                name = f"{model.name} ({copy})"
            learned = tuple(one.variant for one in self.learned_for(model))
            renamed = replace(model.predictions, name=name)
            models.append(replace(model, predictions=renamed, learned=learned, position=len(models)))
        return models

    def learned_for(self, model: Model) -> list[Learned]:
        return [one for scope, one in self.learned if scope == model.scope]

    def with_sources(self, *sources: Source) -> "Study":
        scopes = [model.scope for source in sources for model in source.models]
        return Study(sources, tuple(pair for pair in self.learned if pair[0] in scopes))

    def replacing(self, old: Source, *new: Source) -> "Study":
        return self.with_sources(*(one for source in self.sources for one in (new if source is old else [source])))

    def with_learned(self, model: Model, learned: Learned) -> "Study":
        return replace(self, learned=(*self.learned, (model.scope, learned)))

    def without_learned(self, learned: Learned) -> "Study":
        return replace(self, learned=tuple(pair for pair in self.learned if pair[1] is not learned))


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A study under the user's choices. The dashboard, the report, the command line and the API all read this."""

    study: Study
    where: Where
    views: list[View]  # in the study's order
    focus: View  # the model that the report is about

    @classmethod
    def of(cls, study: Study, settings: Settings, where: Where = (), focus: str | None = None) -> "Evaluation":
        """The same settings on every model. One that a model cannot meet is an error."""
        first, *others = (filtered(model, where) for model in study.models)
        views = [View.of(first, settings)]
        for model in others:
            # Left to its default, the positive label should still be the same for all.
            shared = settings.positive is None and views[0].label in model.predictions.classes
            views.append(View.of(model, replace(settings, positive=views[0].label) if shared else settings))
        by_name = {view.model.name: view for view in views}
        if focus is not None and focus not in by_name:
            raise InputError(f"There is no model {quoted(focus)}. Choose from {listed(list(by_name), 20)}.")
        return cls(study, where, views, views[0] if focus is None else by_name[focus])

    def unfiltered(self, view: View) -> Model:
        return self.study.models[view.model.position]

    def learned_for(self, view: View) -> list[Learned]:
        return self.study.learned_for(self.unfiltered(view))
