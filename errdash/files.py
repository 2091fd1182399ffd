"""Writing a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path

from errdash.problems import InputError


def write_whole(path: Path, pieces: Iterable[bytes]) -> None:
    """Through a temporary file, so that a failed write leaves an existing file as it was."""
    try:
        if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
            with path.open("wb") as stream:
                stream.writelines(pieces)
            return
        target = path.resolve()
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
    except OSError as failure:
        raise InputError(f"Cannot write {path}: {failure.strerror}. Choose another place for it.") from None
