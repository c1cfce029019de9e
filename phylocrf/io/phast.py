"""PHAST's `.mod` files: a tree with a substitution model of single bases."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from phylocrf.data.errors import InputError
from phylocrf.data.tree import Tree
from phylocrf.io.files import FilePath, read_text
from phylocrf.io.newick import format_tree, parse_tree

# Our name for each of PHAST's models of order 0, and its name there.
PHAST_NAMES = {
    "jc69": "JC69",
    "k80": "K80",
    "f81": "F81",
    "hky85": "HKY85",
    "gtr": "REV",
    "ssrev": "SSREV",
    "unrest": "UNREST",
}
_OUR_NAMES = {name: ours for ours, name in PHAST_NAMES.items()} | {"HKY85+GAP": "hky85"}
_REQUIRED_KEYS = ("BACKGROUND", "RATE_MAT", "TREE")
_UNSUPPORTED_KEYS = {
    "RATE_CONSTS": "rate constants",
    "ALT_SUBST_MOD": "lineage-specific rates",
    "ALT_MODEL": "lineage-specific rates",
    "SELECTION_PAR": "a selection parameter",
}
_KEY = re.compile(r"^[ \t]*([A-Z_]+):", re.MULTILINE)


class ModFile(NamedTuple):
    """What a file says. `TreeModel` explains the fields and checks their values."""

    tree: Tree
    rates: np.ndarray
    frequencies: np.ndarray
    substitution: str
    gamma: int
    gamma_shape: float
    log_likelihood: float | None


class _Entry(NamedTuple):
    text: str
    line: int


def read_mod(path: FilePath, rename: Callable[[str], str] = str) -> ModFile:
    entries = _read_entries(path)

    def text(key: str, default: str) -> str:
        return entries[key].text if key in entries else default

    def numbers(key: str, count: int) -> np.ndarray:
        try:
            return np.array(entries[key].text.split(), float).reshape(count)
        except ValueError:
            wanted = "one number" if count == 1 else f"{count} numbers"
            raise InputError(f"{key} must be {wanted}", path, entries[key].line) from None

    def number(key: str) -> float | None:
        return float(numbers(key, 1)[0]) if key in entries else None

    if text("ORDER", "0") != "0" or text("ALPHABET", "A C G T").split() != list("ACGT"):
        raise InputError("only models of order 0 over A, C, G and T can be used", path)
    if not re.fullmatch(r"[0-9]{1,9}", text("NRATECATS", "1")):
        raise InputError("NRATECATS must be a whole number", path, entries["NRATECATS"].line)
    categories = int(text("NRATECATS", "1"))
    shape = number("ALPHA") if categories > 1 else 1.0
    if shape is None:
        raise InputError("the model has rate categories but no ALPHA line", path)
    # A model of another name is taken at its matrix's word.
    substitution = _OUR_NAMES.get(text("SUBST_MOD", "REV").upper(), "unrest")
    frequencies = numbers("BACKGROUND", 4)
    written_rates = numbers("RATE_MAT", 16).reshape(4, 4)
    return ModFile(
        tree=parse_tree(entries["TREE"].text, rename, path),
        rates=_rates_in_force(substitution, written_rates, frequencies),
        frequencies=frequencies,
        substitution=substitution,
        gamma=categories,
        gamma_shape=shape,
        log_likelihood=number("TRAINING_LNL"),
    )


def _read_entries(path: FilePath) -> dict[str, _Entry]:
    before, *parts = _KEY.split(read_text(path))
    entries: dict[str, _Entry] = {}
    line = 1 + before.count("\n")
    for key, text in zip(parts[::2], parts[1::2], strict=True):
        if key in _UNSUPPORTED_KEYS:
            raise InputError(f"models with {_UNSUPPORTED_KEYS[key]} cannot be used", path, line)
        if key in entries:
            raise InputError(f"{key} is given twice; a file must hold one model", path, line)
        entries[key] = _Entry(text.strip(), line)
        line += text.count("\n")
    if missing := [key for key in _REQUIRED_KEYS if key not in entries]:
        raise InputError(f"not a PHAST .mod file: it has no {missing[0]} line", path)
    return entries


def _rates_in_force(substitution: str, written: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """PHAST does not use the matrix that it writes for JC69 and F81, and F81's is not even scaled.

    It takes their closed forms, with one substitution for each unit of length.
    """
    if substitution not in ("jc69", "f81"):
        return written
    if substitution == "jc69":
        frequencies = np.ones(4)
    with np.errstate(all="ignore"):  # Bad frequencies are refused later, by their own name.
        frequencies = frequencies / frequencies.sum()
        return (frequencies - np.eye(4)) / (1 - frequencies @ frequencies)


def format_mod(mod: ModFile) -> str:
    def numbers(values: np.ndarray) -> str:
        return " ".join(f"{value:.10f}" for value in values)

    lines = ["ALPHABET: A C G T", "ORDER: 0", f"SUBST_MOD: {PHAST_NAMES[mod.substitution]}"]
    if mod.gamma > 1:
        lines.append(f"NRATECATS: {mod.gamma}")
        lines.append(f"ALPHA: {mod.gamma_shape:.10f}")
    if mod.log_likelihood is not None:
        lines.append(f"TRAINING_LNL: {mod.log_likelihood:.6f}")
    lines.append(f"BACKGROUND: {numbers(mod.frequencies)}")
    lines.append("RATE_MAT:")
    lines.extend(f"  {numbers(row)}" for row in mod.rates)
    lines.append(f"TREE: {format_tree(mod.tree.resolved())}")  # PHAST reads only binary trees.
    return "".join(f"{line}\n" for line in lines)
