"""From what is in memory to records and the contents of files, and back."""

import io
from dataclasses import dataclass, field, replace
from pathlib import Path

from errdash.engines.upload import require_in_memory
from errdash.problems import InputError
from errdash.projects import file_store, sheet_file
from errdash.projects.database import FILES
from errdash.projects.records import MediaFolder, RolesRecord, SourceRecord, UploadRecord
from errdash.study.same_roles import read_as_before
from errdash.study.study import Source
from errdash.tables.load import load_bytes, strip_suffixes
from errdash.tables.media_archives import list_media_archive
from errdash.tables.media_files import FileSet
from errdash.tables.upload import Upload


@dataclass
class Packer:
    """Makes records, and gathers the contents that they name. It writes nothing."""

    contents: dict[str, bytes] = field(default_factory=dict)  # by hash
    _records: dict[Upload, UploadRecord] = field(default_factory=dict)  # versions often share their truth file

    def pack_source(self, source: Source, folder: Path | None = None) -> SourceRecord:
        """Given the project's `folder`, the record also says where the tables' pictures lie."""
        if source.question:
            raise InputError(source.question, source.option)
        return SourceRecord(
            upload=self._pack_table(source.upload, folder),
            truth_file=self._pack_table(source.truth_file, folder) if source.truth_file else None,
            asked=RolesRecord.of(source.asked),
            roles=RolesRecord.of(source.roles),
            is_part=source.is_part,
        )

    def pack_attachment(self, upload: Upload) -> UploadRecord:
        media = tuple(self._add(_zip_media(files)) for files in upload.files)
        return UploadRecord(name=upload.name, checksum=upload.checksum, form="media", media=media)

    def _pack_table(self, upload: Upload, folder: Path | None) -> UploadRecord:
        if upload not in self._records:
            self._records[upload] = self._pack_contents(upload)
        if upload.folder is None or folder is None:
            return self._records[upload]
        media_folder = MediaFolder(path=str(upload.folder), inode=folder.stat().st_ino)
        return self._records[upload].model_copy(update={"media_folder": media_folder})

    def _pack_contents(self, upload: Upload) -> UploadRecord:
        require_in_memory(upload, "Keep a sample in the project, or group equal rows and add a count column.")
        original = _find_original(upload)
        is_bundle = bool(original and original.startswith(b"PK") and list_media_archive(io.BytesIO(original)))
        content = original or sheet_file.write_sheets(upload.tables)
        return UploadRecord(
            name=upload.name.encode(errors="replace").decode(),  # it can hold half a character
            checksum=upload.checksum,
            form="original" if original else "sheet",
            table=self._add(content),
            overrides=tuple(upload.overrides.items()),
            media=tuple(self._add(_zip_media(files)) for files in upload.files[1 if is_bundle else 0 :]),
        )

    def _add(self, content: bytes) -> str:
        digest = file_store.hash_content(content)
        self.contents[digest] = content
        return digest


def _find_original(upload: Upload) -> bytes | None:
    """A file on disk is read again, so that it need not stay in memory. It may have changed or gone since."""
    if upload.original or upload.text:
        return upload.original or upload.text
    if upload.original_path is None or not upload.original_path.is_file():
        return None
    content = upload.original_path.read_bytes()
    return content if file_store.hash_content(content) == upload.checksum else None


def _zip_media(files: FileSet) -> bytes:
    paths = ("/".join(parts).encode(errors="replace").decode() for parts in files.files)
    return sheet_file.zip_members(dict(zip(paths, files.files.values(), strict=True)))


def unpack_upload(folder: Path, record: UploadRecord) -> Upload:
    upload = Upload(record.name, strip_suffixes(record.name), record.checksum, {})
    if record.table is not None:
        content, overrides = file_store.read_file(folder, record.table, record.name), dict(record.overrides)
        if record.form == "sheet":
            upload = replace(upload, tables=sheet_file.read_sheets(content))
        else:
            upload = load_bytes(content, record.name, overrides.get("encoding"), overrides.get("separator"))
            upload = replace(upload, original_path=folder / FILES / record.table)
    zips = (file_store.read_file(folder, digest, record.name) for digest in record.media)
    media = [FileSet(sheet_file.unzip_members(content)) for content in zips]
    place = record.media_folder
    media_folder = Path(place.path) if place and place.inode == folder.stat().st_ino else None
    return replace(upload, files=(*upload.files, *media), folder=media_folder)


def read_source(record: SourceRecord, upload: Upload, truth_file: Upload | None) -> Source:
    return read_as_before(upload, record.asked.to_roles(), record.roles.to_roles(), truth_file, is_part=record.is_part)
