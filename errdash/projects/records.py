"""The JSON in a project's database. It is part of the stored format: a change needs a migration."""

from dataclasses import asdict
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, StringConstraints

from errdash.schema.assignment import Roles

Digest = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class RolesRecord(Record):
    truth: str | None = None
    pred: str | None = None
    probabilities: tuple[str, ...] = ()
    logits: tuple[str, ...] = ()
    confidence: str | None = None
    score: tuple[str, ...] = ()
    score_label: str | None = None
    wrongness: tuple[str, ...] = ()
    sureness: tuple[str, ...] = ()
    id: str | None = None
    count: str | None = None
    sheet: str | None = None
    exact: bool = False
    one_hot: tuple[str, ...] = ()
    model: str | None = None
    name: str | None = None
    correct: str | None = None
    classes: tuple[str, ...] = ()
    multi_label: bool = False
    ignored: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    unanswered: str | None = None
    text: tuple[str, ...] = ()
    media: tuple[str, ...] = ()
    embedding: str | None = None
    unknown: str | None = None
    others: tuple["RolesRecord", ...] = ()

    @classmethod
    def of(cls, roles: Roles) -> "RolesRecord":
        return cls.model_validate(asdict(roles))

    def to_roles(self) -> Roles:
        return Roles(**self.model_dump(exclude={"others"}), others=tuple(other.to_roles() for other in self.others))


class MediaFolder(Record):
    """Where a table that was named on the command line has its pictures and sounds."""

    path: str
    # Of the project's own folder. A copy has another, so a project from elsewhere opens no folder of this machine.
    inode: int


class UploadRecord(Record):
    name: str
    checksum: str  # what reports show, and what thresholds set by hand are tied to
    form: Literal["original", "sheet", "media"]
    table: Digest | None = None
    overrides: tuple[tuple[str, str], ...] = ()
    media: tuple[Digest, ...] = ()  # zips of pictures and sounds
    media_folder: MediaFolder | None = None

    @property
    def digests(self) -> tuple[str, ...]:
        return (*filter(None, [self.table]), *self.media)


class SourceRecord(Record):
    upload: UploadRecord
    truth_file: UploadRecord | None = None
    asked: RolesRecord
    roles: RolesRecord
    is_part: bool = False

    @property
    def uploads(self) -> tuple[UploadRecord, ...]:
        return (self.upload,) if self.truth_file is None else (self.upload, self.truth_file)

    @property
    def tables(self) -> tuple[str | None, ...]:
        """What makes two versions the same."""
        return tuple(upload.table for upload in self.uploads)
