"""A project: a model's versions and the team's choices, kept in a folder."""

import os
import secrets
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from errdash.data.verdicts import Verdict, VerdictLog
from errdash.files import PROJECT_DATABASE
from errdash.problems import InputError
from errdash.projects import file_store, memory, reading, settings, verdict_log, writing
from errdash.projects.contents import Contents, StoredVersion, read_contents
from errdash.projects.database import NoProject, explain_failure, transaction
from errdash.projects.packing import Packer
from errdash.schema.assignment import Roles
from errdash.study.study import Source, Study
from errdash.tables.upload import Upload

Access = Literal["view", "edit"]


@dataclass(frozen=True)
class Added:
    name: str  # of the version
    is_new: bool  # False where the project held the same bytes already, under this name


@dataclass(frozen=True)
class Project:
    """A handle that holds nothing but the folder, so any thread or process may have one.

    Every read sees the latest change, and every change is on the disk when its method returns, or did not happen.
    Whatever goes wrong is an InputError: `database.NoProject` once it is deleted, `database.Damaged` for damage.
    Who may change it is for the caller to check, with `check_token`.
    """

    folder: Path

    @classmethod
    def open(cls, folder: str | os.PathLike[str]) -> "Project":
        """Open one that exists. No version is read yet."""
        project = cls.at(folder)
        project._get("name")
        return project

    @classmethod
    def at(cls, folder: str | os.PathLike[str]) -> "Project":
        """Return a handle on a project, or on a place that is free for one."""
        settings.require_projects_on()
        if not os.fspath(folder):  # as from a variable that is not set
            raise InputError("The project's folder has no name. Give one.", "project")
        path = Path(os.path.realpath(Path(folder).expanduser()))
        with explain_failure(path):
            writing.check_folder(path)
        return cls(path)

    @classmethod
    def create(
        cls,
        folder: str | os.PathLike[str],
        study: Study,
        name: str | None = None,
        choices: Mapping[str, str] | None = None,
        filters: Mapping[str, Sequence[str]] | None = None,
    ) -> "Project":
        """Keep a study's sources as versions, in order, with its pictures, sounds and verdicts, but no new data.

        A study that has a history gives all of its versions, with their dates and notes, and its filters.
        """
        project = cls.at(folder)
        with project._starting(name) as (db, packer, is_new):
            if not is_new:
                raise InputError(f"There is a project in {project.folder} already. Choose another folder.")
            if study.history is None:
                for source, title in zip(study.sources, study.version_names, strict=True):
                    writing.insert_version(db, project.folder, packer, source, name=title)
            for version in study.history.versions if study.history else ():
                details: dict[str, Any] = {"name": version.name, "note": version.note, "added": version.added}
                writing.insert_version(db, project.folder, packer, version.read(), **details)
            writing.insert_attachments(db, project.folder, packer, study.attachments)
            writing.update_choices(db, choices or {})
            verdict_log.merge_log(db, study.verdicts)
            for title, where in study.history.filters.items() if study.history else ():
                writing.save_filter(db, title, [condition.typed for condition in where])
            for title, conditions in (filters or {}).items():
                writing.save_filter(db, title, conditions)
        return project

    @property
    def exists(self) -> bool:
        try:
            self._get("name")
        except NoProject:
            return False
        return True

    @property
    def name(self) -> str:
        return str(self._get("name"))

    @property
    def revision(self) -> int:
        """Grows with every change, whichever process makes it. Cheap enough to poll."""
        return int(self._get("revision"))

    @property
    def changed(self) -> datetime:
        return datetime.fromisoformat(self._get("changed"))

    @property
    def view_token(self) -> str:
        return str(self._get("view_token"))

    @property
    def edit_token(self) -> str:
        return str(self._get("edit_token"))

    def check_token(self, token: str) -> Access | None:
        """Return what a link with this token may do."""
        given = token.encode(errors="replace")
        if secrets.compare_digest(given, self.edit_token.encode()):
            return "edit"
        return "view" if secrets.compare_digest(given, self.view_token.encode()) else None

    @property
    def size(self) -> int:
        """The bytes that it takes on the disk."""
        return file_store.measure_folder(self.folder)

    @property
    def versions(self) -> tuple[StoredVersion, ...]:
        """Each has its `name`, `added`, `note` and `file_names`. The oldest is first."""
        return self.read_contents().versions

    @property
    def choices(self) -> dict[str, str]:
        """The dashboard's URL parameters that were saved: the policy, the words, the positive label and so on."""
        return dict(self.read_contents().choices)

    @property
    def filters(self) -> dict[str, tuple[str, ...]]:
        """Each named filter's conditions, written as for --where."""
        return dict(self.read_contents().filters)

    @property
    def verdicts(self) -> VerdictLog:
        """Everyone's verdicts and the drawn samples. No version is read for them."""
        with transaction(self.folder) as db:
            return verdict_log.read_log(db)

    def read_contents(self) -> Contents:
        with transaction(self.folder) as db:
            return read_contents(db, self.folder)

    def read_study(self, names: Sequence[str] | None = None) -> Study:
        """Return these versions, oldest first; by default the newest and the one before. `history` has them all.

        A version gives the same Source for as long as that is in memory, so its results are computed once.
        """
        return replace(reading.read_study(self.folder, self.read_contents(), names), verdicts=self.verdicts)

    def read_like_newest(self, upload: Upload, truth_file: Upload | None = None) -> Source:
        """Read a file with the newest version's roles and truth file. Raise where its columns do not fit them."""
        return reading.read_like_newest(self.folder, self.versions, upload, truth_file, Roles())

    def add_version(
        self, upload: Upload, truth_file: Upload | None = None, *, name: str | None = None, note: str = ""
    ) -> Added:
        """Add a file, read as by `read_like_newest`. It is named after the file, with a number if that is taken."""
        return self.add_sources([self.read_like_newest(upload, truth_file)], [name], note=note)[0]

    def add_sources(
        self,
        sources: Sequence[Source],
        names: Sequence[str | None] | None = None,
        *,
        note: str = "",
        first_choices: Mapping[str, str | None] | None = None,
    ) -> list[Added]:
        """Add all as they were read, or none. Where there is no project yet, start it with `first_choices`."""
        with self._starting(None) as (db, packer, is_new):
            writing.update_choices(db, (first_choices or {}) if is_new else {})
            return [
                Added(*writing.insert_version(db, self.folder, packer, source, name=name, note=note))
                for source, name in zip(sources, names or [None] * len(sources), strict=True)
            ]

    def replace_version(self, name: str, source: Source) -> None:
        """Save a version that was read in another way: with corrected roles, or another truth file."""
        with self._changing() as (db, packer):
            read_contents(db, self.folder).find_version(name)
            record = packer.pack_source(source, self.folder)
            db.execute("UPDATE versions SET source = ? WHERE name = ?", (record.model_dump_json(), name))

    def remove_version(self, name: str) -> None:
        """Its files go too, unless another version uses them. `list_files_of` names those that go."""
        with self._changing() as (db, _):
            read_contents(db, self.folder).find_version(name)
            db.execute("DELETE FROM versions WHERE name = ?", (name,))
            db.execute("DELETE FROM choices WHERE name IN ('model', 'baseline') AND value = ?", (name,))
        memory.release(self.folder)

    def list_files_of(self, name: str | None = None) -> list[str]:
        """Return the names of the files that would go with this version, or with the whole project."""
        contents = self.read_contents()
        going = contents.versions if name is None else [contents.find_version(name)]
        kept = {table for version in contents.versions if version not in going for table in version.source.tables}
        files = {upload.table: upload.name for version in going for upload in version.source.uploads}
        attachments = [record.name for record in contents.attachments.values()] if name is None else []
        return [file for table, file in files.items() if table not in kept] + attachments

    def set_note(self, name: str, note: str) -> None:
        note = writing.check_text(note, "A note", writing.LONGEST_NOTE)
        with self._changing() as (db, _):
            read_contents(db, self.folder).find_version(name)
            db.execute("UPDATE versions SET note = ? WHERE name = ?", (note, name))

    def rename(self, name: str) -> None:
        with self._changing() as (db, _):
            db.execute("UPDATE project SET name = ?", (writing.check_name(name),))

    def add_attachments(self, uploads: Sequence[Upload]) -> None:
        """Keep pictures and sounds, for every version. Those that it has already add nothing."""
        with self._changing() as (db, packer):
            writing.insert_attachments(db, self.folder, packer, uploads)

    def remove_attachment(self, checksum: str) -> None:
        with self._changing() as (db, _):
            attachments = read_contents(db, self.folder).attachments
            numbers = [(number,) for number, record in attachments.items() if record.checksum == checksum]
            db.executemany("DELETE FROM attachments WHERE id = ?", numbers)
        memory.release(self.folder)

    def update_choices(self, changes: Mapping[str, str | None]) -> None:
        """Set these URL parameters; None removes one. The others stay, so two editors do not undo each other.

        A threshold set by hand holds for every version, so save it under its plain name, without its score's code.
        """
        with self._changing() as (db, _):
            writing.update_choices(db, changes)

    def set_filter(self, name: str, conditions: Sequence[str]) -> None:
        """Save a filter, or replace the one of this name. The conditions are written as for --where."""
        with self._changing() as (db, _):
            writing.save_filter(db, name, conditions)

    def remove_filter(self, name: str) -> None:
        with self._changing() as (db, _):
            db.execute("DELETE FROM filters WHERE name = ?", (name,))

    def add_verdict(self, verdict: Verdict) -> None:
        """One that is sent twice in a row counts once."""
        with self._logging() as db:
            if not verdict_log.is_latest(db, verdict):
                verdict_log.insert_verdicts(db, [verdict])

    def withdraw_verdict(self, verdict: Verdict) -> None:
        """Take back its giver's last verdict of this kind on its row, whatever the label, if there is one."""
        with self._logging() as db:
            verdict_log.delete_verdict_like(db, verdict)

    def merge_verdicts(self, log: VerdictLog) -> int:
        """Add what the project lacks of a log, such as a checked file's. Return the number of new verdicts."""
        with self._logging() as db:
            return verdict_log.merge_log(db, log)

    def delete(self) -> None:
        """Delete all that errdash wrote, and the folder unless it holds something else."""
        with transaction(self.folder, writes=True) as db:  # first, so that a kill leaves no version without its file
            for table in ("versions", "attachments", "choices", "filters", "verdicts", "draws"):
                db.execute(f"DELETE FROM {table}")
            writing.count_change(db)
        memory.release(self.folder)
        file_store.delete_folder(self.folder)

    def _get(self, column: str) -> Any:
        with transaction(self.folder) as db:
            row = db.execute(f"SELECT {column} FROM project").fetchone()
        if row is None:
            raise NoProject(f"The project in {self.folder} is empty. Name a file to start it with.")
        return row[0]

    @contextmanager
    def _starting(self, name: str | None) -> Iterator[tuple[sqlite3.Connection, Packer, bool]]:
        """A change that makes the project first, if nobody has. Also yields whether it did."""
        with explain_failure(self.folder):
            if not (self.folder / PROJECT_DATABASE).exists():
                writing.make_folder(self.folder)
        with transaction(self.folder, writes=True, creates=True):
            pass  # the tables are committed before any file is stored, so files without them tell of damage
        with self._changing() as (db, packer):
            is_new = db.execute("SELECT count(*) FROM project").fetchone()[0] == 0
            if is_new:
                writing.start_project(db, name or self.folder.name)
            yield db, packer, is_new

    @contextmanager
    def _changing(self) -> Iterator[tuple[sqlite3.Connection, Packer]]:
        packer = Packer()
        try:
            with transaction(self.folder, writes=True) as db:
                yield db, packer
                writing.store_files(db, self.folder, packer)
                if db.total_changes:
                    writing.count_change(db)
        except BaseException:
            with suppress(InputError):  # the first failure is the one to tell
                self._delete_unused_files()
            raise
        self._delete_unused_files()

    @contextmanager
    def _logging(self) -> Iterator[sqlite3.Connection]:
        """A change that concerns no file, and so takes a few milliseconds however large the project is."""
        with transaction(self.folder, writes=True) as db:
            yield db
            if db.total_changes:
                writing.count_change(db)

    def _delete_unused_files(self) -> None:
        """In a transaction of its own: a file may go only once the loss of its last row is committed."""
        with transaction(self.folder, writes=True) as db:
            file_store.delete_unused(self.folder, read_contents(db, self.folder).digests)
