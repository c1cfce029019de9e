"""A trained model of any segmentation: conserved elements, repeats, CpG islands."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from phylocrf.crf.chain import Chain
from phylocrf.crf.potentials import Decoder
from phylocrf.crf.segments import segment_decoder
from phylocrf.crf.syntax import ChainSyntax
from phylocrf.data.errors import InputError, some_of
from phylocrf.data.layout import Layout, SegmentType
from phylocrf.data.region import Region
from phylocrf.data.tiling import Tile
from phylocrf.features.view import View
from phylocrf.io.genome import Genome
from phylocrf.io.tracks import Segment
from phylocrf.learning.model import CRF, TrainedModel, stored_crf
from phylocrf.learning.model_file import Stored
from phylocrf.learning.recipe import Recipe
from phylocrf.learning.simulation_parameters import SimulationParameters
from phylocrf.parallel import Workers
from phylocrf.progress import track
from phylocrf.segmenter.tiling import Labelled, join_segments, plan_tiles

MOST_LABELS = 32
_BOUND = 50  # every position is a junction, so a semi-Markov sweep costs this much a base
_MARGIN = 10_000


@dataclass(frozen=True, eq=False, repr=False)
class LabelModel(TrainedModel):
    """A segmenter, as `train(labels=...)` and `load_model` give it.

    It never changes, so threads can share it.

    :param recipe: Its features, and how it was trained.
    :param crf: Its weights, as `crf.weights[feature][name]`.
    :param simulation: Counts from the training data, from which `simulate` draws.
    :param provenance: What it was trained on.
    """

    task = "labels"

    @property
    def labels(self) -> tuple[str, ...]:
        """Their names, the background first."""
        return self.setting.layout.classes

    def __str__(self) -> str:
        informants = len(self.setting.species) - 1
        return f"{self.target} with {informants} informants, for {some_of(self.labels[1:])}"

    @classmethod
    def from_stored(cls, stored: Stored) -> Self:
        recipe = Recipe.from_dict(stored.header["recipe"])
        layout = label_layout(list(map(str, stored.header["labels"])), recipe)
        return cls(
            recipe=recipe,
            crf=stored_crf(stored, recipe, layout),
            simulation=SimulationParameters.from_stored(stored.arrays),
            provenance=dict(stored.header["provenance"]),
        )

    def _particulars(self) -> Stored:
        return Stored({"labels": self.labels}, {})


def label_layout(labels: Sequence[str], recipe: Recipe) -> Layout:
    count = len(labels)
    if not 2 <= count <= MOST_LABELS:
        raise InputError(
            f"there must be between 1 and {MOST_LABELS - 1} labels, and the names give {count - 1};"
            " if they are only identifiers, keep the first three columns"
        )
    bound = _BOUND if recipe.scores_segments else 1
    types = [
        SegmentType(name, bound, tail=number, stay=number * count + number)
        for number, name in enumerate(labels)
    ]
    return Layout(tuple(labels), count**2, tuple(types))


def label_decoder(layout: Layout, length: int) -> Decoder:
    syntax = ChainSyntax.of(layout.classes)
    _, bound = layout.duration_shape
    return Chain(syntax) if bound == 1 else segment_decoder(syntax, length, bound=bound)


def find_segments(
    model: LabelModel, genome: Genome, parts: Sequence[Region], workers: Workers
) -> Iterator[Segment]:
    species = model.setting.species
    tiles = plan_tiles(parts, _MARGIN, len(species))
    common = (workers.share(model.crf), workers.share(genome.laid_out_as(species)))
    labelled = track(workers.map(_label_tile, tiles, *common), len(tiles), "Predicting")
    return join_segments(labelled, model.labels)


def _label_tile(crf: CRF, genome: Genome, tile: Tile) -> Labelled:
    setting = crf.scorer.setting
    view = View(genome.window(tile.padded), setting.groups)
    potentials = crf.potentials(crf.scorer.prepare([view]))
    decoder = label_decoder(setting.layout, len(view))
    _, marginals = decoder.marginals(potentials)
    return Labelled.crop(tile.core, tile.padded, decoder.best_path(potentials), marginals.content)
