"""Learning a segmentation from labelled intervals."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from phylocrf.crf.potentials import Path
from phylocrf.data.errors import InputError
from phylocrf.data.intervals import Intervals
from phylocrf.data.layout import BACKGROUND, DONT_CARE, LabelCounts
from phylocrf.data.region import Region
from phylocrf.data.tree import Tree
from phylocrf.features.view import View
from phylocrf.io.files import FilePath
from phylocrf.io.genome import Genome
from phylocrf.io.names import Names
from phylocrf.io.regions import read_bed
from phylocrf.learning.context import make_context, with_sources
from phylocrf.learning.examples import EXAMPLE_LENGTH, Example, ExampleCache, label_example
from phylocrf.learning.fitting import Run, count_weights, fit_weights
from phylocrf.learning.model import CRF
from phylocrf.learning.recipe import Recipe
from phylocrf.learning.scorer import Scorer
from phylocrf.learning.simulation_parameters import estimate_simulation_parameters
from phylocrf.progress import log
from phylocrf.segmenter.model import LabelModel, label_decoder, label_layout

BACKGROUND_NAME = "background"
UNNAMED = "element"
LEFT_OPEN = "*"
_SIMULATION_TILES = 100


class LabelledInterval(NamedTuple):
    region: Region
    label: str


def open_labels(path: FilePath, target: str, names: Names) -> list[LabelledInterval]:
    intervals = []
    for region, name in read_bed(path):
        renamed = region._replace(sequence=names.sequence(region.sequence, target))
        intervals.append(LabelledInterval(renamed, UNNAMED if name in ("", ".") else name))
    if not intervals:
        raise InputError("the file has no interval", path)
    return intervals


def fit_label_model(
    genome: Genome,
    tree: Tree,
    intervals: Sequence[LabelledInterval],
    parts: Sequence[Region],
    recipe: Recipe,
    run: Run,
) -> LabelModel:
    if recipe.training.objective == "boundary-accuracy":
        raise InputError("boundary-accuracy needs genes; use label-accuracy for labels")
    recipe = with_sources(replace(recipe, evidence=("cover",)), [genome])
    named = {interval.label for interval in intervals} - {BACKGROUND_NAME, LEFT_OPEN}
    layout = label_layout([BACKGROUND_NAME, *sorted(named)], recipe)
    painter = _Painter(intervals, layout.classes)

    label_counts = _count_labels(map(painter.paint, parts), len(layout.classes))
    counts = dict(zip(layout.classes, map(len, label_counts.lengths), strict=True))
    log.info("Labels: %s", ", ".join(f"{count:,} {name}" for name, count in counts.items()))
    if not any(counts[name] for name in named):
        raise InputError("no labelled interval lies in the regions that have sequence")

    setting = make_context(layout, tree, genome, parts, recipe.clades)
    genome = genome.with_species(setting.species)
    scorer = Scorer(setting, recipe.build(setting))
    tiles = [tile for part in parts for tile in part.tiles(EXAMPLE_LENGTH)]
    examples = ExampleCache(partial(_example, scorer, genome, painter), tiles).filled(run.workers)
    weights = fit_weights(
        scorer, recipe, examples, count_weights(scorer, examples, label_counts), run
    )

    sample = tiles[:: -(-len(tiles) // _SIMULATION_TILES)]
    labelled = ((genome.window(tile), painter.paint(tile)) for tile in sample)
    return LabelModel(
        recipe=recipe,
        crf=CRF(scorer, weights),
        simulation=estimate_simulation_parameters(setting, labelled, label_counts),
        provenance={"segments": counts, "bases": sum(part.length for part in parts)},
    )


class _Painter:
    """Gives the class of each position of a region."""

    def __init__(self, intervals: Iterable[LabelledInterval], classes: Sequence[str]) -> None:
        self._intervals = Intervals((interval.region, interval) for interval in intervals)
        self._numbers = {name: number for number, name in enumerate(classes)}
        self._numbers[LEFT_OPEN] = DONT_CARE

    def paint(self, region: Region) -> np.ndarray:
        """Where two labels overlap, the position is left open."""
        classes = np.zeros(region.length, np.int8)
        for (_, start, end), label in self._intervals.overlapping(region):
            number = self._numbers[label]
            covered = classes[max(start - region.start, 0) : end - region.start]
            covered[:] = np.where((covered == BACKGROUND) | (covered == number), number, DONT_CARE)
        return classes


def _example(scorer: Scorer, genome: Genome, painter: _Painter, tile: Region) -> Example:
    view = View(genome.window(tile), scorer.setting.groups)
    decoder = label_decoder(scorer.setting.layout, tile.length)
    return label_example(scorer, [view], decoder, painter.paint(tile), np.zeros(0, np.int8))


def _count_labels(labelings: Iterable[np.ndarray], count: int) -> LabelCounts:
    uses = np.zeros((count, count))
    lengths: list[list[int]] = [[] for _ in range(count)]
    for classes in labelings:
        cuts, labels = Path(classes).segments()
        sizes = np.diff(cuts)
        for label in range(count):
            lengths[label] += sizes[labels == label].tolist()
            uses[label, label] += np.sum(sizes[labels == label] - 1)
        is_known = (labels[:-1] != DONT_CARE) & (labels[1:] != DONT_CARE)
        np.add.at(uses, (labels[:-1][is_known], labels[1:][is_known]), 1)
    chances = np.repeat(uses.sum(axis=1), count)
    return LabelCounts(uses.ravel(), chances, [np.array(found, int) for found in lengths])
