"""Conserved elements by the two-state phylo-HMM of phastCons."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phylocrf.crf.chain import Chain
from phylocrf.data import checks
from phylocrf.data.region import Region
from phylocrf.io.files import FilePath, all_or_none, check_outputs, open_output
from phylocrf.io.genome import Genome
from phylocrf.io.tracks import Segment, write_bed, write_track
from phylocrf.learning.tree_model import TreeModel
from phylocrf.phylo.columns import Columns
from phylocrf.phylo.pruning import Pruner
from phylocrf.progress import log, track
from phylocrf.segmenter.tiling import Labelled, join_segments, join_touching, plan_tiles
from phylocrf.sources.inputs import Inputs

STATES = ("neutral", "conserved")
_CONSERVED = STATES.index("conserved")
_FORGOTTEN_AFTER = 100  # expected changes of state; a tile's margin is this long
_LONGEST_MARGIN = 1_000_000


class SwitchChances(NamedTuple):
    """The chances, at each position, of leaving and of entering a conserved element."""

    leave: float  # phastCons's mu
    enter: float  # phastCons's nu


class _Emissions(NamedTuple):
    """One state's model, laid out for the rows of an alignment."""

    pruner: Pruner
    edge: np.ndarray
    root: np.ndarray

    @classmethod
    def of(cls, model: TreeModel, species: Sequence[str]) -> _Emissions:
        """Like phastCons, this drops the leaves that the alignment lacks, and gamma rates."""
        tree = model.tree.keep(species)
        if len(species) == 1:
            edge = np.ones((1, 1, 4, 4))
        else:
            edge = TreeModel(tree, model.rates, model.frequencies).substitution_matrices()
        return cls(Pruner(tree, species), edge, model.frequencies[None])

    def log_likelihoods(self, columns: np.ndarray) -> np.ndarray:
        return self.pruner.log_partitions(self.edge, self.root, columns)[0]


@dataclass(frozen=True, eq=False)
class ConservationHmm:
    emissions: tuple[_Emissions, ...]  # for each of STATES
    transitions: SwitchChances

    @classmethod
    def of(
        cls,
        neutral: TreeModel,
        conserved: TreeModel,
        transitions: SwitchChances,
        species: Sequence[str],
    ) -> ConservationHmm:
        """`species` gives the rows of the windows that will be labelled."""
        if neutral.gamma > 1 or conserved.gamma > 1:
            log.info("The model's gamma rates are not used: as in phastCons, a state has one rate")
        emissions = (_Emissions.of(model, species) for model in (neutral, conserved))
        return cls(tuple(emissions), transitions)

    @property
    def margin(self) -> int:
        """How far away a column can still sway a position's posterior."""
        return int(min(_FORGOTTEN_AFTER / sum(self.transitions), _LONGEST_MARGIN))

    def label(self, genome: Genome, tile: tuple[Region, Region]) -> Labelled:
        core, with_margins = tile
        columns = Columns.of(genome.window(with_margins).bases)
        by_column = np.array([state.log_likelihoods(columns.distinct) for state in self.emissions])
        leave, enter = self.transitions
        steps = np.array([[1 - enter, enter], [leave, 1 - leave]])
        stationary = np.array([leave, enter]) / (leave + enter)
        chain, potentials = Chain.from_hmm(stationary, steps, by_column.take(columns.index, axis=1))
        inference = chain.infer(potentials)
        return Labelled.crop(core, with_margins, inference.best_path, inference.marginals.content)


@dataclass(frozen=True, eq=False, repr=False)
class Conservation:
    """What :func:`conservation` returns.

    Each method scores the genome anew as its result is read, so a whole genome is never in memory.

    :param genome: The alignment.
    :param parts: The stretches of the regions that have sequence.
    :param hmm: The two models, and the transitions between them.
    :param inputs: The options that the alignment was opened with.
    """

    genome: Genome
    parts: list[Region]
    hmm: ConservationHmm
    inputs: Inputs

    def __repr__(self) -> str:
        bases = sum(part.length for part in self.parts)
        target, *informants = self.genome.species
        return f"Conservation({bases:,} bases of {target}, {len(informants)} informants)"

    def posteriors(self) -> Iterator[tuple[Region, np.ndarray]]:
        """Compute the probability that each position is conserved.

        :return: Stretches of the target in order, each with one probability for each base.
        """
        return ((tile.region, tile.posteriors[_CONSERVED]) for tile in self._tiles())

    def elements(self) -> Iterator[Segment]:
        """Find the conserved stretches of the most probable path.

        :return: The elements in order, each with its `region` and its mean `probability`.
        """
        return join_segments(self._tiles(), STATES)

    def write(self, path: FilePath, elements: FilePath | None = None) -> None:
        """Write the posteriors and the elements in one pass. Either both appear or neither does.

        :param path: For the posteriors: bigWig if the name ends in `.bw`, and otherwise wig. A
            name that ends in `.bed` gets the elements instead. `-` is standard output.
        :param elements: For the elements, as BED.
        :raises PhyloCRFError: If a file cannot be written, or both have the same name.
        """
        checks.file_path("path", path)
        bed_paths = [] if elements is None else [checks.file_path("elements", elements)]
        check_outputs([path, *bed_paths], [])
        pieces: list[Segment] = []  # of elements, cut where the tiles end

        def posteriors() -> Iterator[tuple[Region, np.ndarray]]:
            for tile in self._tiles():
                if bed_paths:
                    pieces.extend(join_segments([tile], STATES))
                yield tile.region, tile.posteriors[_CONSERVED]

        with all_or_none():
            if str(path).removesuffix(".gz").endswith(".bed"):
                bed_paths.append(path)
                pieces.extend(self.elements())
            else:
                write_track(posteriors(), path, self.genome.lengths)
            for bed_path in bed_paths:
                with open_output(bed_path) as stream:
                    write_bed(join_touching(pieces), stream)

    def _tiles(self) -> Iterator[Labelled]:
        tiles = plan_tiles(self.parts, self.hmm.margin, len(self.genome.species))
        with self.inputs.open_workers(self.genome) as workers:
            hmm = workers.share(self.hmm)
            genome = workers.share(self.genome)
            labelled = workers.map(ConservationHmm.label, tiles, hmm, genome)
            yield from track(labelled, len(tiles), "Scoring")
