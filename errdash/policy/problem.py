"""What a fit could not do."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from errdash.policy.policy import NothingDecided
from errdash.problems import InputError, Uncertified

Part = Literal["label", "decision", "learning", "variant", "rejection", "taker"]


@dataclass(frozen=True)
class Problem:
    """Why a part of what was asked for is not in force. The command line raises it; the dashboard shows it."""

    part: Part
    error: InputError
    subject: str = ""  # the name of a learned variant

    @property
    def is_result(self) -> bool:
        """Whether it is an answer about the model, and no fault in the options."""
        return isinstance(self.error, Uncertified | NothingDecided)


@contextmanager
def noting_problem(problems: list[Problem], part: Part, subject: str = "") -> Iterator[None]:
    """Add what the block refuses to `problems`, and go on."""
    try:
        yield
    except InputError as error:
        problems.append(Problem(part, error, subject))
