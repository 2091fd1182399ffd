"""Reading a loaded file again, in another way."""

from collections.abc import Callable

from errdash.problems import InputError
from errdash.study.study import Source
from errdash.ui import jobs, versions


def identity(source: Source) -> str:
    """Keys the controls, which so start afresh with each reading.

    A callback that held the source itself would keep it in memory after it was forgotten.
    """
    return f"{id(source)}-{source.upload.checksum[:8]}"


def find(own: str) -> Source | None:
    """None once the data have expired, or a second click finds the file read again already."""
    return next((source for source in versions.study().sources if identity(source) == own), None)


def reread(own: str, read: Callable[[Source], Source], used_up: Source | None = None, strict: bool = True) -> None:
    """A reading that worked is never given up for one that fails."""
    if (old := find(own)) is None:
        return

    def work(_: jobs.Progress) -> jobs.Edit:
        new = read(old)
        if strict and new.question and not old.question:
            raise InputError(f"{new.question} The file is still read as before.")
        spent = used_up if used_up and used_up.question and not new.question else None
        return lambda study: jobs.Outcome((study.replace_source(spent) if spent else study).replace_source(old, new))

    jobs.start("Reading", work, then_open="overview" if old.question else None)
