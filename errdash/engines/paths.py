"""A path to an Upload: by the reader where the table fits in memory, and otherwise left on disk behind DuckDB."""

import os
from dataclasses import replace

from errdash.engines import table
from errdash.engines.parts import Parts
from errdash.problems import Check
from errdash.tables.load import load_path, report_read_errors, strip_suffixes
from errdash.tables.upload import Upload
from errdash.wording import count


def load(path: str | os.PathLike[str], encoding: str | None, separator: str | None) -> Upload:
    parts = Parts.at(os.fspath(path))
    is_large = parts is not None and parts.is_large()
    if parts is None or (parts.suits_reader and not is_large):
        return load_path(path, encoding, separator)
    from errdash.engines.embedded import Embedded  # DuckDB is slow to import

    with report_read_errors(parts.name):
        files = Embedded(parts, encoding, separator)
    upload = table.sampled(files) if is_large else table.whole(files)
    checks = [*(files.text.checks if files.text else ()), *upload.table().checks]
    if len(parts.files) > 1:
        checks.append(Check("info", f"{count(len(parts.files), 'file')} were read as one table.", ""))
    given = {name: value for name, value in (("encoding", encoding), ("separator", separator)) if value and files.text}
    sheet = replace(upload.table(), checks=tuple(checks))
    return replace(upload, stem=strip_suffixes(parts.name), tables={"": sheet}, path=parts.path, overrides=given)
