"""The data sets that one model is trained on, from a TOML file or a list."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from phylocrf.data import checks
from phylocrf.data.errors import InputError, some_of
from phylocrf.io.files import FilePath, read_text
from phylocrf.sources.inputs import Inputs

Sets = FilePath | Sequence[Mapping[str, Any]]

_FILES = ("annotation", "genome", "tree", "rename")
_LISTS_OF_FILES = ("alignment", "relatives")
_KEYS = (*_LISTS_OF_FILES, *_FILES, "target", "regions", "informants", "evidence", "weight")
_WEIGHTS = (1e-6, 1e3)


class DataSet(NamedTuple):
    inputs: Inputs
    annotation: Any  # a file, or transcripts
    weight: float = 1.0


def open_sets(sets: Sets, **shared: Any) -> list[DataSet]:
    """Check every set before any is read. `shared` are further keywords of `Inputs`."""
    path = sets if isinstance(sets, str | os.PathLike) else None
    tables = read_sets(path) if path is not None else sets
    if not (isinstance(tables, Sequence) and tables):
        raise checks.refuse("sets", "a TOML file, or a list with a dict for each set", sets)
    opened = []
    for number, table in enumerate(tables, 1):
        try:
            opened.append(_checked_set(table, shared))
        except InputError as error:
            raise InputError(f"in set {number}, {error}", path) from None
    return opened


def read_sets(path: FilePath) -> list[dict[str, Any]]:
    """The `[[set]]` tables, with their paths taken from the file's folder."""
    try:
        document = tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"not a TOML file: {error}", path) from None
    tables = document.get("set")
    are_tables = isinstance(tables, list) and all(isinstance(table, dict) for table in tables)
    if not (are_tables and tables and len(document) == 1):
        raise InputError("the file must hold [[set]] tables, and nothing else", path)
    return [_placed(table, Path(path).parent) for table in document["set"]]


def _checked_set(table: Any, shared: Mapping[str, Any]) -> DataSet:
    options = dict(checks.instance("the set", table, Mapping))  # type: ignore[type-abstract]
    if unknown := [str(key) for key in options if key not in _KEYS]:
        raise InputError(f"there is no key {unknown[0]}; the keys are {some_of(_KEYS, len(_KEYS))}")
    if options.get("annotation") is None:
        raise InputError("the key annotation is missing")
    annotation = options.pop("annotation")
    weight = checks.real_number("weight", options.pop("weight", 1.0), *_WEIGHTS)
    inputs = Inputs(**options, **shared)
    if not (inputs.has_alignment or inputs.genome):
        raise InputError("give an alignment, a genome, or both")
    return DataSet(inputs, annotation, weight)


def _placed(table: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Values of a wrong type are left for the checks."""

    def file(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(file, value))
        return str(folder / value) if isinstance(value, str) else value

    def is_there(value: str) -> bool:
        return os.access(file(value), os.F_OK)

    def files(value: Any) -> list[Any]:
        if not isinstance(value, str) or is_there(value):
            return [file(value)]
        name, is_named, path = value.partition("=")
        if is_named:
            return [f"{name}={file(path)}"]
        pattern = folder / value
        return sorted(map(str, pattern.parent.glob(pattern.name))) or [str(pattern)]

    placed = dict(table)
    for key, value in table.items():
        if key in _FILES or (key == "regions" and is_there(str(value))):
            placed[key] = file(value)
        elif key in (*_LISTS_OF_FILES, "evidence") and isinstance(value, dict):
            placed[key] = {name: file(path) for name, path in value.items()}
        elif key in _LISTS_OF_FILES:
            listed = value if isinstance(value, list) else [value]
            placed[key] = [path for item in listed for path in files(item)]
    return placed
