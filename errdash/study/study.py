"""Study: the files loaded together and the models in them. Every change makes a new one that shares the old data."""

from collections import defaultdict
from collections.abc import Container, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile
from pathlib import PurePath

import pandas as pd

from errdash.building.interpretation import interpret
from errdash.data.cache import Cache, size_of
from errdash.data.dataset import RESULT_BYTES_AT_LEAST, Dataset, rename, with_own_cache
from errdash.data.verdicts import NO_VERDICTS, VerdictLog
from errdash.engines.upload import require_in_memory
from errdash.problems import Check, InputError
from errdash.schema.assignment import Candidate, Roles
from errdash.study.history import History
from errdash.study.linking import PathCheck, link_paths
from errdash.tables.load import strip_suffixes
from errdash.tables.upload import Upload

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
    is_part: bool = False  # other files hold the predictions for the rest of its truth file
    attachments: tuple[Upload, ...] = ()  # the study's, as far as its models know them

    @classmethod
    def read(
        cls,
        upload: Upload,
        roles: Roles,
        truth_file: Upload | None = None,
        positive: str | None = None,
        *,
        is_part: bool = False,
    ) -> "Source":
        try:
            for table in (upload, truth_file) if truth_file else ():
                require_in_memory(table, "Join the labels to the predictions in their engine.", "truth_file")
            result = interpret(upload, roles, truth_file=truth_file, positive=positive, is_part=is_part)
        except InputError as problem:
            so_far, candidates = getattr(problem, "roles", roles), getattr(problem, "candidates", ())
            return cls(upload, truth_file, roles, so_far, (), (), problem.message, problem.option, candidates, is_part)
        return cls(upload, truth_file, roles, result.roles, result.models, result.checks, is_part=is_part).link(())

    def link(self, attachments: tuple[Upload, ...]) -> "Source":
        """Return the source with its paths leading to these pictures and sounds, and to no earlier ones."""
        if not self.models:
            return self
        linked = link_paths(self.models, self.roles, self.uploads, attachments)
        notes = [check for check in linked[0].checks if isinstance(check, PathCheck)]
        checks = (*(check for check in self.checks if not isinstance(check, PathCheck)), *notes)
        return replace(self, models=tuple(map(with_own_cache, linked)), checks=checks, attachments=attachments)

    def with_roles(self, roles: Roles) -> "Source":
        return Source.read(self.upload, roles, self.truth_file, is_part=self.is_part)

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
    truth_files: tuple[Upload, ...] = ()  # batches, which add up
    rule_file: Upload | None = None  # no table: the rule is its text
    same_units: bool = False  # the user has said that these rows' small scores are in the rule's units
    reference: Upload | None = None  # that a rule on neighbours asked for
    fallback_file: Upload | None = None  # the answers of a cascade's second model
    fallback_name: str = ""  # and that model's name, so that they never pass for another's

    @property
    def uploads(self) -> tuple[Upload, ...]:
        files = (self.rows, *self.truth_files, self.rule_file, self.reference, self.fallback_file)
        return tuple(upload for upload in files if upload is not None)

    @cached_property
    def cache(self) -> Cache:
        return Cache(0 if self.rows is None else RESULT_BYTES_AT_LEAST + DECIDED_BYTES_PER_ROW * self.rows.row_count())

    def without(self, gone: Set[Upload]) -> "NewData":
        """Labels and the other model's answers go with their rows."""
        if not any(upload in gone for upload in self.uploads):
            return self
        files = (self.rows, self.rule_file, self.reference, self.fallback_file)
        rows, rule, reference, answers = (None if file in gone else file for file in files)
        truth_files = tuple(file for file in self.truth_files if rows and file not in gone)
        return NewData(rows, truth_files, rule, False, reference, rows and answers, self.fallback_name)


@dataclass(frozen=True, eq=False)
class Study:
    sources: tuple[Source, ...] = ()
    new_data: NewData = field(default_factory=NewData)
    attachments: tuple[Upload, ...] = ()  # pictures and sounds that were dropped in, for every source
    history: History | None = None  # of a project. `sources` then holds only the versions in view, oldest first
    verdicts: VerdictLog = NO_VERDICTS  # over the labels of every source
    reference: Upload | None = None  # labelled embeddings to measure against

    @property
    def uploads(self) -> set[Upload]:
        tables = {upload for source in self.sources for upload in source.uploads}
        return tables.union(self.new_data.uploads, self.attachments, filter(None, [self.reference]))

    @property
    def file_count(self) -> int:
        """A truth file that was joined to a source counts as part of it."""
        return len(self.sources) + len(self.new_data.uploads) + len(self.attachments) + (self.reference is not None)

    def without(self, gone: Set[Upload]) -> "Study":
        sources = tuple(source for source in self.sources if gone.isdisjoint(source.uploads))
        attachments = tuple(upload for upload in self.attachments if upload not in gone)
        reference = None if self.reference in gone else self.reference
        return replace(
            self, sources=sources, new_data=self.new_data.without(gone), attachments=attachments, reference=reference
        ).link_attachments()

    def link_attachments(self) -> "Study":
        """Return the study with every source's paths leading to its attachments, whichever came first."""
        sources = tuple(
            source if source.attachments == self.attachments else source.link(self.attachments)
            for source in self.sources
        )
        return self if sources == self.sources else replace(self, sources=sources)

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
    def version_names(self) -> list[str]:
        """What a project would call each source."""
        return _prefix_folders([(source.upload.stem, source.upload) for source in self.sources])

    @property
    def upload_names(self) -> dict[Upload, str]:
        """As each file was named on the command line. Uploads that share a name are numbered, as their models are."""
        checksums: dict[str, str] = {}
        names = {}
        for upload in (upload for source in self.sources if source.models for upload in source.uploads):
            name, copy = upload.path or upload.name, 1
            while checksums.setdefault(name, upload.checksum) != upload.checksum:
                copy += 1
                stem = strip_suffixes(upload.name)  # its own stem may be a version's name
                name = f"{stem} ({copy}){upload.name.removeprefix(stem)}"
            names[upload] = name
        return names

    def replace_source(self, old: Source, *new: Source) -> "Study":
        sources = tuple(entry for source in self.sources for entry in (new if source is old else [source]))
        return replace(self, sources=sources)
