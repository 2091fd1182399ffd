"""What errdash has to tell about its input: checks on a file that it could read, and errors."""

from dataclasses import dataclass
from typing import Literal


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def _with_flag(text: str, option: str | None) -> str:
    return text if option is None else f"{text.removesuffix('.')} ({flag(option)})."


@dataclass(frozen=True)
class Check:
    """A doubt could overturn the results, so it is shown above them. `option` carries out the remedy."""

    level: Literal["info", "warning", "doubt"]
    finding: str
    remedy: str
    option: str | None = None

    @property
    def text(self) -> str:
        """For a terminal or a script. A page shows the finding and the remedy alone."""
        return _with_flag(f"{self.finding} {self.remedy}".strip(), self.option)


class Method(Check):
    """Says how the numbers were obtained, so the report's methods repeat it."""


class Remark(Check):
    """Changes no figure, so the short summary leaves it out."""


class InputError(ValueError):
    """A problem with the user's file or options. The message names the cause and the remedy.

    `option` is the one that carries out the remedy. As text the error names its flag; a page shows `message` alone.
    """

    def __init__(self, message: str, option: str | None = None) -> None:
        super().__init__(_with_flag(message, option))
        self.message, self.option = message, option


class OptionError(InputError):
    """A value that its option cannot take."""

    def __init__(self, option: str, wanted: str, value: object) -> None:
        super().__init__(f"{flag(option)} must be {wanted}, not {value!r}.")
        self.option = option


class Unavailable(InputError):
    """The data are fine but cannot support this result. The message says what to add."""


class Uncertified(Unavailable):
    """A guarantee that these rows cannot give. That is a result, so the command line goes on."""
