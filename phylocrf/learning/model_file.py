"""The parts of a model file that every kind of model shares. docs/formats.md describes it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from phylocrf.data.errors import InputError
from phylocrf.data.layout import Layout
from phylocrf.data.tree import Tree
from phylocrf.features.base import Arrays, FeatureContext
from phylocrf.io.archive import read_archive, write_archive
from phylocrf.io.files import FilePath
from phylocrf.learning.migrations import MIGRATIONS
from phylocrf.learning.recipe import MOST_CLADES
from phylocrf.learning.scorer import Nested, Scorer
from phylocrf.version import __version__

FORMAT = "phylocrf model"
FORMAT_VERSION = 4
BUNDLED = Path(__file__).parent.parent / "bundled"


class Stored(NamedTuple):
    header: dict[str, Any]
    arrays: Arrays


def bundled_paths() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUNDLED.glob("*.model"))}


def write_model(path: FilePath, setting: FeatureContext, stored: Stored) -> None:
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
    write_archive(path, common | stored.header, stored.arrays)


def read_model[Loaded](source: FilePath, assemble: Callable[[Stored], Loaded]) -> Loaded:
    """Open a file or a bundled model. Whatever goes wrong in `assemble` means it is damaged."""
    is_file = Path(source).exists() and not Path(source).is_dir()
    path = source if is_file else bundled_paths().get(str(source))
    if path is None:
        bundled = ", ".join(bundled_paths())
        raise InputError(f"no such model file; the bundled models are {bundled}", source)
    header, arrays = read_archive(path)
    if header.get("format") != FORMAT:
        raise InputError("this is not a phylocrf model", path)
    version = header.get("format_version")
    if not (isinstance(version, int) and 1 <= version <= FORMAT_VERSION):
        raise InputError(
            f"the model has format version {version},"
            f" and this phylocrf reads up to version {FORMAT_VERSION}: upgrade phylocrf",
            path,
        )
    try:
        for migrate in MIGRATIONS[version - 1 :]:
            migrate(header, arrays)
        return assemble(Stored(header, arrays))
    except InputError as error:
        raise InputError(str(error), path) from None
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"the model is damaged ({type(error).__name__}: {error})", path) from None


def flatten(weights: Nested) -> Arrays:
    return {
        f"weights/{feature}/{name}": array.astype(np.float32)
        for feature, arrays in weights.items()
        for name, array in arrays.items()
    }


def stored_weights(scorer: Scorer, arrays: Arrays) -> Nested:
    weights: Nested = {}
    for feature, parameters in scorer.parameters.items():
        weights[feature] = {}
        for name, parameter in parameters.items():
            array = arrays[f"weights/{feature}/{name}"]
            if array.shape != parameter.start.shape or not np.isfinite(array).all():
                raise ValueError(f"{feature}.{name} has the wrong shape or is not finite")
            weights[feature][name] = array.astype(float)
    return weights


def stored_context(header: dict[str, Any], layout: Layout) -> FeatureContext:
    tree = _stored_tree(**header["tree"])
    groups = [list(map(str, group)) for group in header["clades"]]
    if not {header["target"]}.union(*groups) <= set(tree.leaves):
        raise ValueError("the target or a clade is not in the tree")
    if len(groups) > MOST_CLADES or (len(tree) > 1) != bool(groups):
        raise ValueError("the number of clades is wrong")
    return FeatureContext(layout, tree, header["target"], groups)


def _stored_tree(names: Any, parent: Any, lengths: Any) -> Tree:
    try:
        tree = Tree(names, parent, lengths)
    except InputError as error:
        raise ValueError(error) from None
    if np.isnan(tree.lengths).any():
        raise ValueError("a branch length is missing")
    return tree
