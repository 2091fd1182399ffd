"""What people said of rows that they looked at: a log over the original labels, which are never changed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Verdict:
    row_key: str  # from the row's id, or else its content, so that it holds for every model and version
    label: str | None  # the right one; None for "cannot tell"
    about: str = ""  # where a row can have several labels, the one that was checked
    by: str = ""  # who checked it


@dataclass(frozen=True)
class Draw:
    """A row of a drawn sample, with all that an estimate must know of how it was drawn."""

    row_key: str
    stratum: int  # a bare number, so that it does not give away the model's answer
    about: str = ""
