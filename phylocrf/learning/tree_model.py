"""One substitution model on a tree: fitting it, and asking it about columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np

from phylocrf.caching import cached_property
from phylocrf.data.alphabet import UNKNOWN
from phylocrf.data.errors import InputError
from phylocrf.data.region import Region, batch_regions
from phylocrf.data.tree import Tree
from phylocrf.data.window import Window
from phylocrf.io.files import FilePath, open_output
from phylocrf.io.genome import Genome
from phylocrf.io.names import Names, Renames
from phylocrf.io.newick import format_tree
from phylocrf.io.phast import Mod, format_mod, read_mod
from phylocrf.io.regions import RegionSpec
from phylocrf.parallel import Workers
from phylocrf.phylo.columns import Columns
from phylocrf.phylo.fitting import fit_potentials
from phylocrf.phylo.potentials import Edges, TreePotentials
from phylocrf.phylo.substitution import RateMatrix, gamma_rates
from phylocrf.sources import inputs
from phylocrf.sources.alignments import Paths
from phylocrf.sources.columns import count_columns

_TILE_CELLS = 4_000_000


@dataclass(frozen=True, eq=False)
class TreeModel:
    mod: Mod

    @property
    def tree(self) -> Tree:
        return self.mod.tree

    @property
    def log_likelihood(self) -> float | None:
        """Of the columns it was fitted to."""
        return self.mod.log_likelihood

    @classmethod
    def load(cls, source: "TreeModel | FilePath", rename: Renames = None) -> "TreeModel":
        """Read a PHAST `.mod` file."""
        return (
            source if isinstance(source, TreeModel) else cls(read_mod(source, Names.load(rename)))
        )

    def save(self, path: FilePath) -> None:
        """Write a PHAST file if the name ends in .mod, and otherwise the tree as Newick."""
        with open_output(path) as stream:
            is_mod = ".mod" in PurePath(path).suffixes[-2:]
            stream.write(format_mod(self.mod) if is_mod else f"{format_tree(self.tree)}\n")

    def scaled(self, factor: float) -> "TreeModel":
        return TreeModel(
            self.mod._replace(
                tree=self.tree.with_lengths(self.tree.lengths * factor), log_likelihood=None
            )
        )

    def log_likelihoods(self, window: Window) -> np.ndarray:
        """For each column. Gaps, unknown bases and species that the window lacks are summed out."""
        columns = Columns.of(window.bases)
        return self.of_columns(window.species, columns.distinct)[columns.index]

    def of_columns(self, species: Sequence[str], columns: np.ndarray) -> np.ndarray:
        potentials, edges = self._potentials
        return potentials.log_partitions(edges, self._in_tree_order(species, columns))[0]

    def ancestors(self, window: Window) -> np.ndarray:
        """(nodes, 4, positions) the posterior of each base at each node of `tree`."""
        columns, (potentials, edges) = Columns.of(window.bases), self._potentials
        return potentials.ancestors(edges, self._in_tree_order(window.species, columns.distinct))[
            :, :, columns.index
        ]

    def _in_tree_order(self, species: Sequence[str], columns: np.ndarray) -> np.ndarray:
        row = {name: number for number, name in enumerate(species)}
        padded = np.vstack([columns, np.full_like(columns[:1], UNKNOWN)])
        return padded[[row.get(name, -1) for name in self.tree.leaves]]

    @cached_property
    def _potentials(self) -> tuple[TreePotentials, Edges]:
        mod = self.mod
        potentials = TreePotentials(self.tree, tuple(self.tree.leaves), categories=mod.categories)
        flow = mod.frequencies[:, None] * mod.rates * (1 - np.eye(4))
        exchange = (flow + flow.T) / np.outer(mod.frequencies, mod.frequencies)
        matrix = RateMatrix(
            exchange[np.triu_indices(4, 1)], mod.frequencies / mod.frequencies.sum()
        )
        times = np.outer(
            gamma_rates(mod.gamma_shape, mod.categories), self.tree.lengths * flow.sum()
        )
        roots = np.tile(matrix.frequencies, (1, mod.categories, 1))
        return potentials, Edges(np.maximum(matrix.transitions(times), 1e-30)[None], roots)


def fit_tree(
    *,
    alignment: Paths,
    tree: FilePath | Tree,
    target: str | None = None,
    substitution: str = "gtr",
    categories: int = 1,
    regions: RegionSpec = None,
    rename: Renames = None,
    threads: int | None = None,
) -> TreeModel:
    """Fit branch lengths and rates, on a fixed topology, to the columns projected onto `target`.

    The target defaults to the alignment's first row. `categories` above 1 adds gamma rates.
    """
    names = Names.load(rename)
    tree, genome, parts = inputs.open_on_tree(alignment, tree, target, regions, names, threads)
    with Workers(threads) as workers:
        return fit_tree_model(genome, parts, tree, substitution, categories, workers)


def fit_tree_model(
    genome: Genome,
    parts: Sequence[Region],
    tree: Tree,
    substitution: str,
    categories: int,
    workers: Workers,
) -> TreeModel:
    if len(genome.species) < 2:
        raise InputError("fitting a tree needs at least two of its species in the alignment")
    tree, size = tree.keep(genome.species), _TILE_CELLS // len(genome.species)
    model = TreePotentials(tree, genome.species, substitution=substitution, categories=categories)
    batches = batch_regions((tile for part in parts for tile in part.tiles(size)), size)
    weights, log_likelihood = fit_potentials(model, *count_columns(genome, batches, workers))
    matrix, shape = (
        model.rate_matrix(weights, 0),
        float(np.exp(weights.get("gamma_shape", np.zeros(1))).sum()),
    )
    fitted = tree.with_lengths(model.branch_lengths(weights)[0])
    return TreeModel(
        Mod(
            fitted,
            matrix.rates,
            matrix.frequencies,
            substitution,
            categories,
            shape,
            float(log_likelihood),
        )
    )
