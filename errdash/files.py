"""Writing outputs. An output is written whole or not at all, and replaces nothing but an earlier one of its kind."""

import os
import re
import secrets
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from errdash.problems import InputError

PROJECT_DATABASE = "errdash-project.sqlite"
OPENING_BYTES = 1 << 22  # room for the header of a very wide table
_BYTE_ORDER_MARK = rb"\xef\xbb\xbf"


@dataclass(frozen=True)
class OutputKind:
    name: str
    opening: bytes  # a pattern for how every such file begins, by which an earlier one is recognised


REPORT = OutputKind(
    "report", rb"""\s*<!doctype html>.{0,500}content="default-src 'none';.{0,500}<link rel="icon" href="data:,">"""
)
RULE = OutputKind("rule", rb'\s*\{\s*"format":\s*"errdash rule"')
RECALIBRATED_ROWS = OutputKind("table of recalibrated rows", _BYTE_ORDER_MARK + rb"row,[^\r]*_before\b[^\r]*\r\n")
# Every name is quoted and lines end in a bare newline, so a copy that was edited in a spreadsheet does not match.
DECISIONS = OutputKind(
    "table of decisions",
    _BYTE_ORDER_MARK + rb'(?:(?:"[^"]*")+,)*"decision"(?:,(?:"[^"]*")+)*\n.*?"(?:accept|pass|flag|review|defer)"',
)
# Its last columns are an empty `checked_label`, the draw, the stratum and the key. A filled cell fails the match.
SAMPLE_TO_CHECK = OutputKind(
    "sample that is still to be filled in",
    _BYTE_ORDER_MARK + rb"row,[^\r]*?checked_label,draw,stratum,row_key\r\n(?:[^\r]*?,,\d+,\d+,[^,\r]*\r\n)++\Z",
)


def check_outputs(outputs: Iterable[tuple[Path, OutputKind]], inputs: Collection[Path] = ()) -> None:
    """Raise an InputError unless all outputs can be written without destroying anything. Writes nothing."""
    targets = set()
    for path, kind in outputs:
        with _explain_failure(path):
            if path.is_file() and any(source.exists() and path.samefile(source) for source in inputs):
                raise InputError(f"{path} is one of the input files. Choose another place for the output.")
            if _is_stream(path):
                continue
            target = Path(os.path.realpath(path))
            if target in targets:
                raise InputError(f"{path} is named for two outputs. Give each its own name.")
            targets.add(target)
            if any((folder / PROJECT_DATABASE).exists() for folder in target.parents[:2]):
                raise InputError(f"{path} lies in a project's folder. Choose another place for the output.")
            _check_replaceable(path, kind)
            if not os.access(target.parent, os.W_OK):
                raise InputError(f"Cannot write {path}: its folder is missing or read-only. Choose another place.")


def write_output(path: Path, kind: OutputKind, pieces: Iterable[bytes]) -> None:
    """Write to a stream, pipe or device; or put a file in place once it is whole."""
    check_outputs([(path, kind)])
    with _explain_failure(path):
        if not _is_stream(path):
            _replace_file(path.resolve(), pieces)
            return
        # Opened again by its name, a redirected stream would lose its place in the file.
        descriptor = _find_descriptor(path)
        with path.open("wb") if descriptor is None else os.fdopen(os.dup(descriptor), "wb") as stream:
            stream.writelines(pieces)


@contextmanager
def _explain_failure(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as failure:
        raise InputError(f"Cannot write {path}: {failure.strerror}. Choose another place for it.") from None


def _is_stream(path: Path) -> bool:
    if not path.exists() or path.is_dir():
        return False
    return not path.is_file() or _find_descriptor(path) is not None


def _find_descriptor(path: Path) -> int | None:
    """Return the open descriptor that an existing path names, as /dev/stdout names 1."""
    if path.parent.resolve() == Path("/dev/fd").resolve():
        return int(path.name)
    return _find_descriptor(path.parent / path.readlink()) if path.is_symlink() else None


def _check_replaceable(path: Path, kind: OutputKind) -> None:
    try:
        with path.open("r+b") as file:  # fails for a folder or a read-only file
            opening = file.read(OPENING_BYTES)
    except FileNotFoundError:
        return
    if opening and not re.match(kind.opening, opening, re.DOTALL):
        cause = f"{path} exists and is not a {kind.name} that errdash wrote."
        raise InputError(f"{cause} Choose another name, or delete the file first.")


def _replace_file(target: Path, pieces: Iterable[bytes]) -> None:
    temporary = target.with_name(f".errdash-{secrets.token_hex(4)}.tmp")
    try:
        with temporary.open("xb") as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
