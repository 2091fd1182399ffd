"""The two ways in which a request can go unanswered."""


class InputError(ValueError):
    """A problem with the user's file or options. The message names the cause and the remedy."""


class Unavailable(InputError):
    """The data are fine but cannot support this result. The message says what to add."""
