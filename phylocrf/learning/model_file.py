"""The parts of a model file that every kind of model shares. docs/formats.md describes it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from phylocrf.data.errors import InputError
from phylocrf.data.layout import Layout
from phylocrf.data.tree import Tree
from phylocrf.features.base import Arrays, Setting
from phylocrf.io.archive import read_archive, write_archive
from phylocrf.io.files import FilePath
from phylocrf.learning.recipe import MOST_CLADES
from phylocrf.learning.scorer import Nested, Scorer
from phylocrf.version import __version__

Loaded = TypeVar("Loaded")
Header = dict[str, Any]

FORMAT = "phylocrf model"
FORMAT_VERSION = 1
BUNDLED = Path(__file__).parent.parent / "bundled"


def bundled_models() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUNDLED.glob("*.model"))}


def write_model(path: FilePath, setting: Setting, header: Header, arrays: Arrays) -> None:
    tree = setting.tree
    common = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "target": setting.target,
        "clades": setting.groups,
        "tree": {
            "names": tree.names,
            "parent": tree.parent.tolist(),
            "lengths": tree.lengths.tolist(),
        },
    }
    write_archive(path, common | header, arrays)


def read_model(source: FilePath, assemble: Callable[[Header, Arrays], Loaded]) -> Loaded:
    """Open a file or a bundled model. Whatever goes wrong in `assemble` means it is damaged."""
    is_file = Path(source).exists() and not Path(source).is_dir()
    path = source if is_file else bundled_models().get(str(source))
    if path is None:
        raise InputError(
            f"no such model file; the bundled models are {', '.join(bundled_models())}", source
        )
    header, arrays = read_archive(path)
    if header.get("format") != FORMAT:
        raise InputError("this is not a phylocrf model", path)
    if header.get("format_version") != FORMAT_VERSION:
        raise InputError(
            f"the model has format version {header.get('format_version')}, and this phylocrf reads"
            f" version {FORMAT_VERSION}: upgrade phylocrf",
            path,
        )
    try:
        return assemble(header, arrays)
    except InputError as error:
        raise InputError(str(error), path) from None
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"the model is damaged ({type(error).__name__}: {error})", path) from None


def flatten(stage: str, weights: Nested) -> Arrays:
    return {
        f"{stage}/{name}/{key}": array.astype(np.float32)
        for name, own in weights.items()
        for key, array in own.items()
    }


def stored_weights(stage: str, scorer: Scorer, arrays: Arrays) -> Nested:
    return {
        name: {
            key: stored_array(arrays, f"{stage}/{name}/{key}", p.start.shape)
            for key, p in own.items()
        }
        for name, own in scorer.parameters.items()
    }


def stored_array(arrays: Arrays, name: str, shape: tuple[int, ...]) -> np.ndarray:
    if arrays[name].shape != shape or not np.isfinite(arrays[name]).all():
        raise ValueError(f"{name} has the wrong shape or is not finite")
    return arrays[name].astype(float)


def stored_setting(header: Header, layout: Layout) -> Setting:
    names, parent, lengths = (header["tree"][key] for key in ("names", "parent", "lengths"))
    try:
        tree = Tree(names, parent, lengths)
    except InputError as error:
        raise ValueError(error) from None
    groups = [list(map(str, group)) for group in header["clades"]]
    if not {header["target"]}.union(*groups) <= set(tree.leaves) or len(groups) > MOST_CLADES:
        raise ValueError("the target or a clade is not in the tree")
    if not (tree.lengths >= 0).all() or (len(tree) > 1) != bool(groups):
        raise ValueError("a branch length is missing, or the clades are")
    return Setting(layout, tree, header["target"], groups)
