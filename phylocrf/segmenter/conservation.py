"""Conserved elements by the two-state phylo-HMM of phastCons."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from phylocrf.crf.chain import Chain
from phylocrf.data.errors import InputError
from phylocrf.data.region import Region
from phylocrf.data.tree import Tree
from phylocrf.io.files import FilePath, all_or_none, open_output
from phylocrf.io.genome import Genome
from phylocrf.io.names import Names, Renames
from phylocrf.io.regions import RegionSpec
from phylocrf.io.tracks import Segment, write_bed, write_track
from phylocrf.learning.tree_model import TreeModel, fit_tree_model
from phylocrf.parallel import Workers
from phylocrf.phylo.columns import Columns
from phylocrf.progress import track
from phylocrf.segmenter.tiling import Labelled, join_segments, join_touching, plan_tiles
from phylocrf.sources import inputs
from phylocrf.sources.alignments import Paths

STATES = ("neutral", "conserved")
_FORGOTTEN_AFTER = 100  # expected state changes; a tile's margin is this long


@dataclass(frozen=True, eq=False)
class _Hmm:
    models: tuple[TreeModel, TreeModel]
    leave: float  # a conserved element, at each position
    enter: float

    def label(self, genome: Genome, tile: tuple[Region, Region]) -> Labelled:
        columns = Columns.of(genome.window(tile[1]).bases)
        emissions = np.array(
            [model.of_columns(genome.species, columns.distinct) for model in self.models]
        )
        steps = np.array([[1 - self.enter, self.enter], [self.leave, 1 - self.leave]])
        stationary = np.array([self.leave, self.enter]) / (self.leave + self.enter)
        chain, potentials = Chain.from_hmm(stationary, steps, emissions.take(columns.index, axis=1))
        inference = chain.infer(potentials)
        return Labelled.crop(*tile, inference.best_path, inference.marginals.content)


@dataclass(frozen=True, eq=False)
class Conservation:
    """Computed as it is read, so a whole genome is never in memory."""

    genome: Genome
    parts: list[Region]
    hmm: _Hmm
    threads: int | None
    scheduler: str | None

    def _tiles(self) -> Iterator[Labelled]:
        margin = int(min(_FORGOTTEN_AFTER / (self.hmm.leave + self.hmm.enter), 10**6))
        tiles = plan_tiles(self.parts, margin, len(self.genome.species))
        with inputs.open_workers(self.threads, self.scheduler, self.genome) as workers:
            labelled = workers.map(
                _Hmm.label, tiles, workers.share(self.hmm), workers.share(self.genome)
            )
            yield from track(labelled, len(tiles), "Scoring")

    def posteriors(self) -> Iterator[tuple[Region, np.ndarray]]:
        """The probability that each position is conserved, a stretch at a time."""
        return ((tile.region, tile.posteriors[1]) for tile in self._tiles())

    def elements(self) -> Iterator[Segment]:
        """The conserved stretches of the best path."""
        return join_segments(self._tiles(), STATES)

    def write(self, path: FilePath, elements: FilePath | None = None) -> None:
        """Write the posteriors as wig or bigWig and the elements as BED.

        A .bed `path` gets the elements.
        """
        if str(path).removesuffix(".gz").endswith(".bed"):
            with open_output(path) as stream:
                write_bed(self.elements(), stream)
            return
        found: list[Segment] = []

        def posteriors() -> Iterator[tuple[Region, np.ndarray]]:
            for tile in self._tiles():
                found.extend(join_segments([tile], STATES) if elements else ())
                yield tile.region, tile.posteriors[1]

        with all_or_none(), ExitStack() as outputs:
            bed = outputs.enter_context(open_output(elements)) if elements else None
            write_track(posteriors(), path, self.genome.lengths)
            if bed:
                write_bed(join_touching(found), bed)


def conservation(
    *,
    alignment: Paths,
    neutral: TreeModel | FilePath | None = None,
    conserved: TreeModel | FilePath | None = None,
    tree: FilePath | Tree | None = None,
    target: str | None = None,
    rho: float = 0.3,
    target_coverage: float = 0.3,
    expected_length: float = 45,
    transitions: tuple[float, float] | None = None,
    regions: RegionSpec = None,
    rename: Renames = None,
    threads: int | None = None,
    scheduler: str | None = None,
) -> Conservation:
    """Without `neutral`, a GTR model is fitted on `tree`. Without `conserved`, it is `neutral`
    with its branches scaled by `rho`. `transitions` (mu, nu) overrides coverage and length."""
    names = Names.load(rename)
    if (neutral is None) == (tree is None):
        raise InputError("give either a neutral model (.mod) or a tree to fit one on")
    if not (0 < target_coverage < 1 and expected_length > 1 and rho > 0):
        raise InputError(
            "the coverage must lie between 0 and 1, the length exceed 1, and rho be positive"
        )
    leave, enter = transitions or (
        1 / expected_length,
        target_coverage / (1 - target_coverage) / expected_length,
    )
    if not (0 < leave < 1 and 0 < enter < 1):
        raise InputError("the transition probabilities must lie between 0 and 1")
    model = TreeModel.load(neutral, rename) if neutral else None
    given = model.tree if model else tree or ""
    tree, genome, parts = inputs.open_on_tree(alignment, given, target, regions, names, threads)
    if model is None:
        with Workers(threads) as workers:
            model = fit_tree_model(genome, parts, tree, "gtr", 1, workers)
    slow = TreeModel.load(conserved, rename) if conserved else model.scaled(rho)
    if slow.tree.leaves.keys() != model.tree.leaves.keys():
        raise InputError("the conserved and the neutral model have different species")
    return Conservation(genome, parts, _Hmm((model, slow), leave, enter), threads, scheduler)
