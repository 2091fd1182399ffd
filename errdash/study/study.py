"""Study: the files loaded together and the models in them. Every change makes a new one that shares the old data."""

from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile
from pathlib import PurePath

import numpy as np
import pandas as pd

from errdash.building.interpretation import interpret
from errdash.data.cache import Cache, size_of
from errdash.data.dataset import RESULT_BYTES_AT_LEAST, Dataset, rename, with_own_cache
from errdash.engines.table import require_whole
from errdash.problems import Check, InputError
from errdash.schema.assignment import Candidate, Roles
from errdash.tables.upload import Upload

MOST_FILES_TO_JOIN = 6
DECIDED_BYTES_PER_ROW = 40


@dataclass(frozen=True, eq=False)
class Source:
    """A file and how it was understood. One that was not understood keeps its question, and has no models."""

    upload: Upload
    truth_file: Upload | None
    asked: Roles  # as the user gave them
    roles: Roles  # as far as they were resolved
    models: tuple[Dataset, ...] = ()
    checks: tuple[Check, ...] = ()
    question: str | None = None
    option: str | None = None  # the one that answers the question
    candidates: tuple[Candidate, ...] = ()

    @classmethod
    def read(
        cls, upload: Upload, roles: Roles, truth_file: Upload | None = None, positive: str | None = None
    ) -> "Source":
        try:
            for one in (upload, truth_file) if truth_file else ():
                require_whole(one, "Join the labels to the predictions in their engine.", "truth_file")
            found = interpret(upload, roles, truth_file=truth_file, positive=positive)
        except InputError as problem:
            so_far, candidates = getattr(problem, "roles", roles), getattr(problem, "candidates", ())
            return cls(upload, truth_file, roles, so_far, (), (), problem.message, problem.option, candidates)
        return cls(upload, truth_file, roles, found.roles, tuple(map(with_own_cache, found.models)), found.checks)

    def with_roles(self, roles: Roles) -> "Source":
        return Source.read(self.upload, roles, self.truth_file)

    @cached_property
    def nbytes(self) -> int:
        """What the models hold. Their table is the upload's own, unless rows were dropped or joined."""

        return sum(
            size_of(replace(rows, table=pd.DataFrame()) if rows.row_numbers is None and not self.truth_file else rows)
            for rows in self.models
        )

    @property
    def uploads(self) -> tuple[Upload, ...]:
        return (self.upload,) if self.truth_file is None else (self.upload, self.truth_file)


def _is_faultless(source: Source) -> bool:
    """As when a model's own answers were taken for the truth."""

    return not source.asked.truth and all(np.all(rows.output.predicted == rows.truth) for rows in source.models)


def joined_with_truth(sources: list[Source], positive: str | None = None) -> list[Source]:
    """Files that fail alone, such as a submission and its solution, are joined where only one way works."""
    alone = (one for one in sources if one.truth_file is None and one.upload.columns())
    waiting = [one for one in alone if one.question or _is_faultless(one)]
    ways: dict[bool, list[list[Source]]] = {False: [], True: []}  # by whether a choice of column remains
    for labels in [one for one in waiting if one.question and 1 < len(waiting) <= MOST_FILES_TO_JOIN]:
        others = (one for one in waiting if one is not labels and not one.candidates)
        joined = {one: Source.read(one.upload, one.asked, labels.upload, positive) for one in others}
        if joined and all(source.models or source.candidates for source in joined.values()):
            way = [joined.get(source, source) for source in sources if source is not labels]
            ways[any(source.candidates for source in joined.values())].append(way)
    best = ways[False] or ways[True]
    return best[0] if len(best) == 1 else sources


def _shared_length(folders: list[tuple[str, ...]]) -> int:
    return len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*folders, strict=False))))


def _told_apart(named: Sequence[tuple[str, Upload]]) -> list[str]:
    """A name that occurs in several folders begins with the part of its folder that differs."""
    folders = [PurePath(upload.path or "").parent.parts for _, upload in named]
    namesakes = defaultdict(list)
    for (name, _), folder in zip(named, folders, strict=True):
        namesakes[name].append(folder)
    names = []
    for (name, _), folder in zip(named, folders, strict=True):
        start = _shared_length(namesakes[name])
        end = _shared_length([one[start:][::-1] for one in namesakes[name]])
        names.append("/".join([*folder[start : len(folder) - end], name]).removeprefix("//"))
    return names


@dataclass(frozen=True, eq=False)
class NewData:
    """The rows that a rule is to decide, the labels that have arrived for them, and a saved rule."""

    rows: Upload | None = None
    truth_file: Upload | None = None
    rule_file: Upload | None = None  # no table: the rule is its text

    @property
    def uploads(self) -> tuple[Upload, ...]:
        return tuple(upload for upload in (self.rows, self.truth_file, self.rule_file) if upload is not None)

    @cached_property
    def cache(self) -> Cache:
        return Cache(0 if self.rows is None else RESULT_BYTES_AT_LEAST + DECIDED_BYTES_PER_ROW * self.rows.row_count())

    def without(self, gone: Set[Upload]) -> "NewData":
        """Labels go with their rows."""
        if not any(upload in gone for upload in self.uploads):
            return self
        rows, truth, rule = (None if one in gone else one for one in (self.rows, self.truth_file, self.rule_file))
        return NewData(rows, truth if rows else None, rule)


@dataclass(frozen=True, eq=False)
class Study:
    sources: tuple[Source, ...] = ()
    new_data: NewData = field(default_factory=NewData)

    @property
    def uploads(self) -> set[Upload]:
        return {upload for source in self.sources for upload in source.uploads} | set(self.new_data.uploads)

    @property
    def file_count(self) -> int:
        """A truth file that was joined to a source counts as part of it."""
        return len(self.sources) + len(self.new_data.uploads)

    def without(self, gone: Set[Upload]) -> "Study":
        return Study(tuple(one for one in self.sources if gone.isdisjoint(one.uploads)), self.new_data.without(gone))

    @property
    def models(self) -> list[Dataset]:
        """With distinct names."""
        models: dict[str, Dataset] = {}
        each = [(model, source.upload) for source in self.sources for model in source.models]
        for (model, _), own in zip(each, _told_apart([(model.name, upload) for model, upload in each]), strict=True):
            name, copy = own, 1
            while name in models:
                copy += 1
                name = f"{own} ({copy})"
            models[name] = rename(model, name, len(models))
        return list(models.values())

    @property
    def file_names(self) -> list[str]:
        return _told_apart([(source.upload.name, source.upload) for source in self.sources])

    @property
    def upload_names(self) -> dict[Upload, str]:
        """As each file was named on the command line. Uploads that share a name are numbered, as their models are."""
        checksums: dict[str, str] = {}
        names = {}
        for upload in (upload for source in self.sources if source.models for upload in source.uploads):
            name, copy = upload.path or upload.name, 1
            while checksums.setdefault(name, upload.checksum) != upload.checksum:
                copy += 1
                name = f"{upload.stem} ({copy}){upload.name.removeprefix(upload.stem)}"
            names[upload] = name
        return names

    def replacing(self, old: Source, *new: Source) -> "Study":
        sources = tuple(one for source in self.sources for one in (new if source is old else [source]))
        return replace(self, sources=sources)
