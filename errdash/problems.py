"""The ways in which a request can go unanswered."""


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


class InputError(ValueError):
    """A problem with the user's file or options. The message names the cause and the remedy.

    `option` is the one that carries out the remedy. As text the error names its flag; a page shows `message` alone.
    """

    def __init__(self, message: str, option: str | None = None) -> None:
        super().__init__(message if option is None else f"{message.removesuffix('.')} ({flag(option)}).")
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
