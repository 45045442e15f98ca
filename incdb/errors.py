"""What incdb raises. Each message is a sentence with the cause and the command that mends it."""


class Error(Exception):
    """The job could not be done, and nothing was changed."""


class UsageError(Error, ValueError):
    """An option or argument makes no sense, whatever the data."""


class ConnectionLost(Error):
    """The server could not be reached or went away. Trying again may work."""


class LimitError(Error):
    """The answer would pass one of the stated limits."""


class LacksOption(Error):
    """The question needs a source option, such as --customer, that the model does not have."""


class Forbidden(Error):
    """The role may not see that."""


class NoModel(Error):
    """The schema does not exist, or holds no model."""


class OtherVersion(Error):
    """The model is not the one that this program would have installed."""


class Inconsistent(Error):
    """The itemset table cannot take a change as it stands. The worker then writes it afresh."""


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise UsageError(f"{name} is one of {', '.join(choices)}; not {value!r}.")
