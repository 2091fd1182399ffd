"""Study: the files loaded together and the models in them. Every change makes a new one that shares the old data."""

from collections import defaultdict
from collections.abc import Container, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile
from pathlib import PurePath

import numpy as np
import pandas as pd

from errdash.building.interpretation import interpret
from errdash.data.cache import Cache, size_of
from errdash.data.dataset import RESULT_BYTES_AT_LEAST, Dataset, rename, with_own_cache
from errdash.engines.table import require_in_memory
from errdash.problems import Check, InputError
from errdash.schema.assignment import Candidate, Roles
from errdash.schema.join import is_running_number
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
            for table in (upload, truth_file) if truth_file else ():
                require_in_memory(table, "Join the labels to the predictions in their engine.", "truth_file")
            result = interpret(upload, roles, truth_file=truth_file, positive=positive)
        except InputError as problem:
            so_far, candidates = getattr(problem, "roles", roles), getattr(problem, "candidates", ())
            return cls(upload, truth_file, roles, so_far, (), (), problem.message, problem.option, candidates)
        return cls(upload, truth_file, roles, result.roles, tuple(map(with_own_cache, result.models)), result.checks)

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


def _may_lack_truth(source: Source) -> bool:
    """A file without a single error may have had its own answers taken for the truth."""
    if source.question:
        return True
    return not source.asked.truth and all(np.all(rows.output.predicted == rows.truth) for rows in source.models)


def join_truth_files(sources: list[Source], positive: str | None = None) -> list[Source]:
    """Give files without true labels those of a solution, or else of another model on the same rows."""
    sources = _join_solution(sources, positive)
    labelled = [source for source in sources if source.models][:MOST_FILES_TO_JOIN]
    return [_borrow_truth(source, labelled, positive) for source in sources]


def _borrow_truth(source: Source, labelled: list[Source], positive: str | None) -> Source:
    if source.option != "truth_file" or source.truth_file is not None:
        return source
    for lender in labelled:
        theirs = lender.models[0]
        if theirs.ids is None or theirs.is_graded or lender.upload.row_count() != source.upload.row_count():
            continue
        labels = lender.truth_file or lender.upload
        joined = Source.read(source.upload, source.asked, labels, positive)
        if len(joined.models) == 1 and _has_same_rows(joined.models[0], theirs):
            finding = (
                f"This file has no true labels, so it is judged on those of {labels.name}, which has the same ids."
            )
            check = Check("info", finding, "To use others, give a truth file.", "truth_file")
            models = tuple(replace(rows, checks=(*rows.checks, check)) for rows in joined.models)
            return replace(joined, models=models, checks=(*joined.checks, check))
    return source


def _has_same_rows(ours: Dataset, theirs: Dataset) -> bool:
    """New data may be numbered as the test rows are, so such ids count only if the predictions fit the labels."""
    if ours.ids is None or theirs.ids is None or len(ours) != len(theirs) or not ours.ids.isin(theirs.ids).all():
        return False
    if not is_running_number(ours.ids.sort_values()):
        return True
    if ours.output.predicted is None:
        return False
    true_shares, predicted_shares = (
        np.bincount(codes[codes >= 0], minlength=len(ours.classes)) / len(ours)
        for codes in (ours.truth, ours.output.predicted)
    )
    chance = true_shares @ predicted_shares
    surplus = np.mean(ours.output.predicted == ours.truth) - chance
    return bool(surplus > 4 * np.sqrt(chance * (1 - chance) / len(ours)))


def _join_solution(sources: list[Source], positive: str | None) -> list[Source]:
    """Join files that fail alone, such as a submission and its solution, where only one way works."""
    unjoined = [source for source in sources if source.truth_file is None and source.upload.columns()]
    incomplete = [source for source in unjoined if _may_lack_truth(source)]
    if not 1 < len(incomplete) <= MOST_FILES_TO_JOIN:
        return sources
    settled: list[list[Source]] = []
    unsettled: list[list[Source]] = []  # a choice of column remains
    for labels in (source for source in incomplete if source.question):
        others = (source for source in incomplete if source is not labels and not source.candidates)
        joined = {source: Source.read(source.upload, source.asked, labels.upload, positive) for source in others}
        if joined and all(source.models or source.candidates for source in joined.values()):
            ways = unsettled if any(source.candidates for source in joined.values()) else settled
            ways.append([joined.get(source, source) for source in sources if source is not labels])
    ways = settled or unsettled
    return ways[0] if len(ways) == 1 else sources


def number_duplicate(name: str, taken: Container[str]) -> str:
    """Return the name, or the first of "name (2)", "name (3)" and so on that is not taken."""
    numbered, copy = name, 1
    while numbered in taken:
        copy += 1
        numbered = f"{name} ({copy})"
    return numbered


def _count_shared_folders(paths: list[tuple[str, ...]]) -> int:
    return len(list(takewhile(lambda folders: len(set(folders)) == 1, zip(*paths, strict=False))))


def _prefix_folders(named: Sequence[tuple[str, Upload]]) -> list[str]:
    """A name that occurs in several folders begins with the part of its folder that differs."""
    located = [(name, PurePath(upload.path or "").parent.parts) for name, upload in named]
    folders_of = defaultdict(list)
    for name, folder in located:
        folders_of[name].append(folder)
    names = []
    for name, folder in located:
        start = _count_shared_folders(folders_of[name])
        end = _count_shared_folders([other[start:][::-1] for other in folders_of[name]])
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
        rows, truth, rule = (None if file in gone else file for file in (self.rows, self.truth_file, self.rule_file))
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
        sources = tuple(source for source in self.sources if gone.isdisjoint(source.uploads))
        return Study(sources, self.new_data.without(gone))

    @property
    def models(self) -> list[Dataset]:
        """Every file's models, with distinct names."""
        loaded = [(model, source.upload) for source in self.sources for model in source.models]
        names = _prefix_folders([(model.name, upload) for model, upload in loaded])
        models: dict[str, Dataset] = {}
        for (model, _), name in zip(loaded, names, strict=True):
            distinct_name = number_duplicate(name, models)
            models[distinct_name] = rename(model, distinct_name, len(models))
        return list(models.values())

    @property
    def file_names(self) -> list[str]:
        return _prefix_folders([(source.upload.name, source.upload) for source in self.sources])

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

    def replace_source(self, old: Source, *new: Source) -> "Study":
        sources = tuple(entry for source in self.sources for entry in (new if source is old else [source]))
        return replace(self, sources=sources)
