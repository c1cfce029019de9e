"""Checking options against the annotations of the dataclass that declares them.

An annotation gives the type, and one of click's ranges may narrow it:
`epochs: Annotated[int, IntRange(min=1)]`. Click alone would take "3" and 3.7 for whole numbers.
"""

import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import MISSING, fields
from functools import cache
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import click
import numpy as np

from phylocrf.data import checks
from phylocrf.data.errors import InputError, some_of

_TYPE_NAMES = {bool: "true or false", int: "a whole number", float: "a finite number", str: "text"}
_LARGEST = {bool: 1, int: 2**62, float: sys.float_info.max}


def check_names(owner: type, names: Any, where: str) -> None:
    """Refuse a name that is no option of the dataclass `owner`."""
    known = _annotations(owner)
    for name in names:
        if name not in known:
            listed = some_of(known, most=len(known))
            raise InputError(f"{where} has no option {name}; its options are {listed}")


def checked_options(owner: type, options: Mapping[str, Any], where: str) -> dict[str, Any]:
    """The options of the dataclass `owner` as plain Python values, which a model file can hold."""
    check_names(owner, options, where)
    for option in fields(owner):
        is_required = option.default is MISSING and option.default_factory is MISSING
        if is_required and option.name in _annotations(owner) and option.name not in options:
            raise InputError(f"{where} needs the option {option.name}")
    try:
        return {
            name: _checked(name, value, _annotations(owner)[name])
            for name, value in options.items()
        }
    except InputError as error:
        raise InputError(f"in {where}, {error}") from None


def check_fields(instance: Any, where: str) -> None:
    """For the `__post_init__` of a frozen dataclass: check each field, and store it plainly."""
    given = {option.name: getattr(instance, option.name) for option in fields(instance)}
    for name, value in checked_options(type(instance), given, where).items():
        object.__setattr__(instance, name, value)


@cache
def _annotations(owner: type) -> dict[str, Any]:
    try:
        hints = get_type_hints(owner, include_extras=True)
    except NameError:  # A user's annotations may name what only a type checker imports.
        hints = {}
    # A feature's `setting` comes from its model, not from the recipe.
    names = [option.name for option in fields(owner) if option.init and option.name != "setting"]
    return {name: hints.get(name, Any) for name in names}


def _checked(name: str, value: Any, annotation: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    origin = get_origin(annotation)
    arguments = get_args(annotation)
    if origin is Annotated:
        return _within(name, _checked(name, value, arguments[0]), arguments[1:])
    if origin is Literal:
        return _one_of(name, value, arguments)
    if origin in (Union, UnionType):
        for alternative in arguments[1:]:
            with suppress(InputError):
                return _checked(name, value, alternative)
        return _checked(name, value, arguments[0])
    if origin in (Mapping, dict):
        return _checked_table(name, value, *arguments)
    if origin in (Sequence, list, tuple):
        return _checked_list(name, value, origin, arguments)
    if annotation in _TYPE_NAMES:
        return _checked_scalar(name, value, annotation)
    if annotation is type(None) or hasattr(annotation, "__dataclass_fields__"):
        return checks.instance(name, value, annotation)
    return value


def _within(name: str, value: Any, ranges: Sequence[Any]) -> Any:
    for allowed in ranges:
        if isinstance(allowed, click.ParamType):
            try:
                allowed.convert(value, None, None)
            except click.BadParameter as error:
                raise InputError(f"{name} = {error.message.rstrip('.')}") from None
    return value


def _one_of(name: str, value: Any, choices: Sequence[Any]) -> Any:
    if not any(type(value) is type(choice) and value == choice for choice in choices):
        raise checks.refuse(name, f"one of {', '.join(map(str, choices))}", value)
    return value


def _checked_scalar(name: str, value: Any, wanted: type) -> Any:
    is_flag = isinstance(value, bool)
    fits = isinstance(value, int | float if wanted is float else wanted)
    if fits and wanted is not str:
        fits = is_flag == (wanted is bool) and abs(value) <= _LARGEST[wanted]  # NaN fails too.
    if not fits:
        raise checks.refuse(name, _TYPE_NAMES[wanted], value)
    return wanted(value)


def _checked_table(name: str, table: Any, key_type: Any = Any, value_type: Any = Any) -> dict:
    if not isinstance(table, Mapping):
        raise checks.refuse(name, "a table", table)
    return {
        _checked(f"a key of {name}", key, key_type): _checked(f"{name}.{key}", value, value_type)
        for key, value in table.items()
    }


def _checked_list(name: str, items: Any, origin: type, item_types: Sequence[Any]) -> Sequence:
    if isinstance(items, np.ndarray):
        items = items.tolist()
    if not isinstance(items, list | tuple | range):
        raise checks.refuse(name, "a list", items)
    has_fixed_length = origin is tuple and item_types and item_types[-1] is not Ellipsis
    if not has_fixed_length:
        item_types = [item_types[0] if item_types else Any] * len(items)
    if len(items) != len(item_types):
        raise checks.refuse(name, f"a list of {len(item_types)} values", items)
    checked = [
        _checked(f"each item of {name}", item, item_type)
        for item, item_type in zip(items, item_types, strict=True)
    ]
    return tuple(checked) if origin is tuple else checked
