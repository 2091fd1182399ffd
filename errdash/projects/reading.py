"""From a project's contents to a Study. A version's files are read only when it is asked for."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from errdash.data.conditions import Condition
from errdash.data.dataset import with_own_cache
from errdash.projects import memory, packing
from errdash.projects.contents import Contents, StoredVersion
from errdash.projects.database import explain_failure
from errdash.projects.records import UploadRecord
from errdash.schema.assignment import Roles
from errdash.study.history import History, Version
from errdash.study.same_roles import override_roles, read_like
from errdash.study.study import Source, Study
from errdash.tables.upload import Upload

IN_VIEW = 2  # the newest version, and the one before


def read_study(folder: Path, contents: Contents, names: Sequence[str] | None = None) -> Study:
    in_view = contents.versions[-IN_VIEW:] if names is None else [contents.find_version(name) for name in names]
    attachments = tuple(read_upload(folder, record) for record in contents.attachments.values())
    read = partial(_read_version, folder, attachments)
    versions = [
        Version(stored.name, stored.added, stored.note, partial(read, stored), stored.source)
        for stored in contents.versions
    ]
    filters = {name: tuple(map(Condition.parse, texts)) for name, texts in contents.filters.items()}
    sources = tuple(read(stored) for stored in contents.versions if stored in in_view)
    return Study(sources, attachments=attachments, history=History(tuple(versions), filters, folder))


def read_upload(folder: Path, record: UploadRecord) -> Upload:
    """Versions that share a truth file share it in memory too."""
    with explain_failure(folder):
        return memory.recall((folder, record), partial(packing.unpack_upload, folder, record))


def read_like_newest(
    folder: Path, versions: Sequence[StoredVersion], upload: Upload, truth_file: Upload | None, given: Roles
) -> Source:
    """Read a file with the newest version's roles and truth file, but for those that are given.

    A file that is there already goes by its own version, since the roles of later ones need not fit it.
    """
    if not versions:
        return Source.read(upload, given, truth_file)
    same = [version for version in versions if version.source.upload.checksum == upload.checksum]
    record = (same or versions)[-1].source
    if truth_file is None and record.truth_file:
        truth_file = read_upload(folder, record.truth_file)
    asked, resolved = (override_roles(roles.to_roles(), given) for roles in (record.asked, record.roles))
    return read_like(upload, asked, resolved, truth_file)


def _read_version(folder: Path, attachments: tuple[Upload, ...], stored: StoredVersion) -> Source:
    def read() -> Source:
        record = stored.source
        upload = replace(read_upload(folder, record.upload), stem=stored.name)
        truth_file = read_upload(folder, record.truth_file) if record.truth_file else None
        source = packing.read_source(record, upload, truth_file)
        source = name_models(source, stored.name)
        return source.link(attachments) if attachments else source

    # A live Source holds its attachments, so their ids cannot have passed to others.
    return memory.recall((folder, (stored.name, stored.source, *map(id, attachments))), read)


def name_models(source: Source, version: str) -> Source:
    is_alone = len(source.models) == 1
    named = [replace(model, name=version if is_alone else f"{version} {model.name}") for model in source.models]
    return replace(source, models=tuple(map(with_own_cache, named)))
