"""One substitution model on a tree: fitting it, and asking it about columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePath

import numpy as np
lazy from scipy.linalg import expm

from phylocrf.data import checks
from phylocrf.data.alphabet import UNKNOWN
from phylocrf.data.errors import InputError, some_of
from phylocrf.data.tree import Tree
from phylocrf.data.window import Window
from phylocrf.io.files import FilePath, open_output
from phylocrf.io.names import Names, Renames
from phylocrf.io.newick import format_tree
from phylocrf.io.phast import PHAST_NAMES, ModFile, format_mod, read_mod
from phylocrf.phylo.arrays import number_array, state_codes
from phylocrf.phylo.columns import ColumnCounts, Columns
from phylocrf.phylo.fitting import fit_potentials
from phylocrf.phylo.potentials import MOST_CATEGORIES, SMALLEST_TRANSITION, Edges, TreePotentials
from phylocrf.phylo.substitution import gamma_rates

_HIGHEST_RATE = 1e9
_SATURATED = 1e6  # substitutions on one branch; more would only lose precision


@dataclass(frozen=True, eq=False, repr=False)
class TreeModel:
    """A model of how bases change along a tree, as in a PHAST `.mod` file.

    One usually comes from :func:`fit_tree` or :meth:`load`. A branch of length t has the
    substitution matrix exp(rates * t).

    :param tree: At least two leaves, and a length on every branch.
    :param rates: (4, 4) rates from A, C, G and T to the same. They need not be reversible. The
        diagonal is set so that each row sums to zero.
    :param frequencies: (4,) the bases' frequencies at the root. They are scaled to sum to one.
    :param substitution: The family that the rates belong to, which is written to `.mod` files:
        "jc69", "k80", "f81", "hky85", "gtr", "ssrev" or "unrest".
    :param gamma: How many categories of gamma-distributed rates there are, from 1 to 16.
    :param gamma_shape: The shape of that distribution, alpha.
    :param log_likelihood: Of the columns that the model was fitted to, if that is known.
    :raises InputError: If an argument has the wrong shape, type or values.
    """

    tree: Tree
    rates: np.ndarray
    frequencies: np.ndarray
    substitution: str = "gtr"
    gamma: int = 1
    gamma_shape: float = 1.0
    log_likelihood: float | None = None

    def __post_init__(self) -> None:
        if len(checks.instance("tree", self.tree, Tree).leaves) < 2:
            raise InputError("the tree has only one leaf")
        if not self.tree.has_lengths:
            raise InputError("every branch of a model's tree needs a length")
        frequencies = number_array("frequencies", self.frequencies, (4,), 0, _HIGHEST_RATE)
        if np.count_nonzero(frequencies) < 2:
            raise InputError("at least two bases must have a frequency above zero")
        rates = number_array("rates", self.rates, (4, 4)) * (1 - np.eye(4))
        if not 0 <= rates.min() < rates.max() <= _HIGHEST_RATE:
            raise InputError("the rates between bases must be positive")
        checks.choice("substitution", self.substitution, PHAST_NAMES)
        checks.whole_number("gamma", self.gamma, 1, MOST_CATEGORIES)
        checks.real_number("gamma_shape", self.gamma_shape, 1e-3, 1e9)
        if self.log_likelihood is not None:
            checks.real_number("log_likelihood", self.log_likelihood)
        object.__setattr__(self, "frequencies", frequencies / frequencies.sum())
        object.__setattr__(self, "rates", rates - np.diag(rates.sum(axis=1)))

    def __repr__(self) -> str:
        facts = [self.substitution, repr(self.tree)]
        if self.gamma > 1:
            facts.append(f"{self.gamma} gamma rates of shape {self.gamma_shape:.3g}")
        if self.log_likelihood is not None:
            facts.append(f"log-likelihood {self.log_likelihood:.2f}")
        return f"TreeModel({', '.join(facts)})"

    @classmethod
    def load(cls, source: TreeModel | FilePath, rename: Renames = None) -> TreeModel:
        """Read a PHAST `.mod` file.

        :param source: The file. A `TreeModel` is returned as it is.
        :param rename: New names for species: a dict, or a file of old and new names.
        :return: The model.
        :raises InputError: If the file is not a `.mod` file of order 0, or has rate constants or
            lineage-specific rates.
        """
        if isinstance(source, TreeModel):
            return source
        mod = read_mod(checks.file_path("the model", source), Names.load(rename))
        try:
            return cls(**mod._asdict())
        except InputError as error:
            raise InputError(str(error), source) from None

    def save(self, path: FilePath) -> None:
        """Write the model, or only its tree.

        :param path: A name that ends in `.mod` gets a PHAST file, and any other the tree as
            Newick. `-` is standard output.
        :raises PhyloCRFError: If the file cannot be written.
        """
        if ".mod" in PurePath(checks.file_path("path", path)).suffixes[-2:]:
            text = format_mod(ModFile(*(getattr(self, name) for name in ModFile._fields)))
        else:
            text = f"{format_tree(self.tree)}\n"
        with open_output(path) as stream:
            stream.write(text)

    def scaled(self, factor: float) -> TreeModel:
        """Make every branch longer or shorter.

        :param factor: What the lengths are multiplied by.
        :return: A new model.
        :raises InputError: If the factor is negative or not a finite number.
        """
        lengths = self.tree.lengths * checks.real_number("factor", factor, 0, 1e100)
        return replace(self, tree=self.tree.with_lengths(lengths), log_likelihood=None)

    def log_likelihoods(self, window: Window) -> np.ndarray:
        """Score each column. Gaps, unknown bases and species that the window lacks are summed out.

        :param window: A stretch of an alignment. Species that are not in the tree are passed over.
        :return: (positions,) natural logarithms of the likelihood.
        :raises InputError: If it is not a window, or has none of the tree's species.
        """
        columns = self._columns(window)
        potentials = self._potentials
        return potentials.log_partitions(self._edges, columns.distinct)[0].take(columns.index)

    def ancestors(self, window: Window) -> np.ndarray:
        """Reconstruct the base at each node of `tree`.

        :param window: A stretch of an alignment. Species that are not in the tree are passed over.
        :return: (nodes, 4, positions) posterior probabilities of A, C, G and T.
        :raises InputError: If it is not a window, or has none of the tree's species.
        """
        columns = self._columns(window)
        return self._potentials.ancestors(self._edges, columns.distinct).take(columns.index, axis=2)

    def _columns(self, window: Window) -> Columns:
        """A window's columns, with a row for each leaf in the tree's order."""
        checks.instance("window", window, Window)
        if self.tree.leaves.keys().isdisjoint(window.species):
            raise InputError(
                f"the window has none of the tree's species ({some_of(self.tree.leaves)}):"
                f" it has {some_of(window.species)}"
            )
        found = Columns.of(state_codes("the window's bases", window.bases, len(window.species)))
        row = {name: number for number, name in enumerate(window.species)}
        with_unknown = np.vstack([found.distinct, np.full_like(found.distinct[:1], UNKNOWN)])
        return Columns(with_unknown[[row.get(name, -1) for name in self.tree.leaves]], found.index)

    @cached_property
    def _potentials(self) -> TreePotentials:
        return TreePotentials(self.tree, tuple(self.tree.leaves), categories=self.gamma)

    @cached_property
    def _edges(self) -> Edges:
        edge = self.substitution_matrices(gamma_rates(self.gamma_shape, self.gamma))
        return Edges(edge[None], np.tile(self.frequencies, (1, self.gamma, 1)))

    def substitution_matrices(self, speeds: Sequence[float] | np.ndarray = (1.0,)) -> np.ndarray:
        """Compute the substitution matrix of the branch above each node.

        :param speeds: Factors on the rates.
        :return: (speeds, nodes, 4, 4) probabilities, the parent's base by the node's.
        :raises InputError: If the speeds are not a list of numbers of at least zero.
        """
        speeds = number_array("speeds", speeds, ("speeds",), 0, _HIGHEST_RATE)
        times = np.outer(speeds, np.nan_to_num(self.tree.lengths))
        times = np.minimum(times, _SATURATED / self.rates.max())
        return np.maximum(expm(times[..., None, None] * self.rates), SMALLEST_TRANSITION)


def fit_tree_model(
    tree: Tree, species: Sequence[str], counted: ColumnCounts, substitution: str, gamma: int
) -> TreeModel:
    """Fit to columns whose rows are `species`.

    The tree's own lengths are not even the start. They may be in any unit, and from saturated
    lengths the likelihood is too flat to climb.
    """
    if len(species) < 2:
        raise InputError("fitting a tree needs at least two of its species in the alignment")
    topology = tree.keep(species).without_lengths()
    potentials = TreePotentials(
        topology, tuple(species), substitution=substitution, categories=gamma
    )
    fit = fit_potentials(potentials, counted.columns, counted.counts)
    matrix = potentials.rate_matrix(fit.weights, label=0)
    return TreeModel(
        tree=topology.with_lengths(potentials.branch_lengths(fit.weights)[0]),
        rates=matrix.rates,
        frequencies=matrix.frequencies,
        substitution=substitution,
        gamma=gamma,
        gamma_shape=float(np.exp(fit.weights["gamma_shape"][0, 0])) if gamma > 1 else 1.0,
        log_likelihood=float(fit.log_likelihoods[0]),
    )
