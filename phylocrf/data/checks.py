"""Checks on the arguments of public calls. Kernels trust what has passed them."""

import math
import os
import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from phylocrf.data.errors import InputError

_INTEGERS = (int, np.integer)
_NUMBERS = (*_INTEGERS, float, np.floating)


def refuse(name: str, wanted: str, value: object) -> InputError:
    """The error for an argument that is not what it must be."""
    shown = repr(value)
    if len(shown) > 60 or "\n" in shown:
        shown = f"a {type(value).__name__}"
    return InputError(f"{name} must be {wanted}, not {shown}")


def whole_number(name: str, value: Any, least: int = 0, most: int = 2**62) -> int:
    is_whole = isinstance(value, _INTEGERS) and not isinstance(value, bool)
    if not (is_whole and least <= value <= most):
        span = f"of at least {least:,}" if most == 2**62 else f"from {least:,} to {most:,}"
        raise refuse(name, f"a whole number {span}", value)
    return int(value)


def real_number(name: str, value: Any, least: float = -math.inf, most: float = math.inf) -> float:
    is_number = isinstance(value, _NUMBERS)
    is_finite = is_number and not isinstance(value, bool) and -math.inf < value < math.inf
    if not (is_finite and least <= value <= most):
        raise refuse(name, f"a finite number from {least:g} to {most:g}", value)
    return float(value)


def choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not (isinstance(value, str) and value in choices):
        raise refuse(name, f"one of {', '.join(choices)}", value)
    return value


def instance[Value](name: str, value: Any, kind: type[Value]) -> Value:
    if not isinstance(value, kind):
        raise refuse(name, f"a {kind.__name__}", value)
    return value


def file_path(name: str, value: Any) -> str | os.PathLike[str]:
    if not isinstance(value, str | os.PathLike) or not str(value) or "\0" in str(value):
        raise refuse(name, "the path of a file", value)
    return value


def locus_tag_prefix(value: Any) -> str:
    if not (isinstance(value, str) and re.fullmatch("[A-Za-z][A-Za-z0-9]{2,11}", value)):
        raise refuse("prefix", "3 to 12 letters and digits that begin with a letter", value)
    return value


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise refuse(name, "True or False", value)
    return bool(value)


def items(name: str, value: Any) -> list[Any]:
    try:
        if not isinstance(value, str | bytes):
            return list(value)
    except TypeError:
        pass
    raise refuse(name, "a list", value)


def names(name: str, value: Any) -> list[str]:
    listed = items(name, value)
    if not all(isinstance(item, str) for item in listed):
        raise refuse(name, "a list of names", value)
    return listed


def files(name: str, value: Any, *, several: bool = False) -> dict[str, Any]:
    """A mapping from names to paths or, with `several`, to lists of them. None is an empty one."""
    if value is None:
        return {}
    if not (isinstance(value, Mapping) and all(isinstance(key, str) for key in value)):
        raise refuse(name, "a mapping from names to files", value)
    for key, given in value.items():
        for path in given if several and isinstance(given, list | tuple) and given else [given]:
            file_path(f"{name}[{key!r}]", path)
    return dict(value)
