"""The errors that phylocrf raises on purpose."""

import difflib
import os
from collections.abc import Iterable


class PhyloCRFError(Exception):
    """A failure whose message tells the user what to do. The other errors derive from it."""


class InputError(PhyloCRFError, ValueError):
    """A file or an argument that cannot be used.

    :param problem: What is wrong and, if possible, what to do about it.
    :param path: The file at fault, if there is one. The message starts with it.
    :param line: The number of the line at fault in that file, counted from 1.
    """

    def __init__(
        self, problem: str, path: str | os.PathLike[str] | None = None, line: int | None = None
    ) -> None:
        if path is None:
            message = problem
        elif line is None:
            message = f"{path}: {problem}"
        else:
            message = f"{path}, line {line}: {problem}"
        super().__init__(message)


class AbsentInformantsError(InputError):
    """The informants that were asked for are not those of the alignment."""


class AbsentTargetError(InputError):
    """The target that was asked for is not that of the alignment."""


class TrainingError(PhyloCRFError, RuntimeError):
    """Training could not produce a usable model."""


class SelfTrainingError(TrainingError):
    """A genome did not teach a model its genes."""

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"self-training failed: {cause}. `phylocrf train` learns from known genes,"
            " and `phylocrf predict --force` runs a bundled model as it is"
        )
        self.cause = cause


class TooFewSeedsError(SelfTrainingError, InputError):
    """A genome has too few long open reading frames to start from."""


def some_of(names: Iterable[str], most: int = 6) -> str:
    """List a few names for a message."""
    listed = list(names)
    shown = ", ".join(listed[:most]) or "none"
    if len(listed) > most:
        return f"{shown} and {len(listed) - most} more"
    return shown


def nearest(name: str, names: Iterable[str]) -> str:
    """List the names that are most like a mistyped one."""
    return some_of(difflib.get_close_matches(name, list(names), n=4, cutoff=0))
