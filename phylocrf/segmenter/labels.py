"""Learning and finding any segmentation: conserved elements, repeats, CpG islands."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from phylocrf.caching import cached_property
from phylocrf.crf.chain import Chain
from phylocrf.crf.potentials import Decoder, Path
from phylocrf.crf.segments import segment_decoder
from phylocrf.crf.syntax import ChainSyntax
from phylocrf.data.errors import InputError, some_of
from phylocrf.data.intervals import Intervals
from phylocrf.data.layout import Census, Layout, SegmentType
from phylocrf.data.region import Region
from phylocrf.data.tree import Tree
from phylocrf.features.base import Arrays, Setting
from phylocrf.features.view import View
from phylocrf.genefinder.pieces import DONT_CARE, PIECE
from phylocrf.genefinder.training.corpus import shared_sequences
from phylocrf.genefinder.training.portrait import Portrait, draw_portrait
from phylocrf.io.files import FilePath
from phylocrf.io.genome import Genome
from phylocrf.io.names import Names
from phylocrf.io.regions import read_bed
from phylocrf.io.tracks import Segment
from phylocrf.learning import model_file
from phylocrf.learning.examples import Example, Shelf, allowed_classes
from phylocrf.learning.fitting import Run, count_weights, fit_weights
from phylocrf.learning.objectives import Target
from phylocrf.learning.recipe import Recipe
from phylocrf.learning.scorer import Nested, Scorer
from phylocrf.learning.settings import make_setting, with_sources
from phylocrf.parallel import Workers
from phylocrf.progress import log, track
from phylocrf.segmenter.tiling import Labelled, join_segments, plan_tiles

BACKGROUND, UNKNOWN_LABEL = "background", "*"
MOST_LABELS = 32
_BOUND = 50  # every position is a junction, so a semi-Markov sweep costs this much a base
_MARGIN = 10_000


@dataclass(frozen=True, eq=False)
class LabelModel:
    recipe: Recipe
    scorer: Scorer
    weights: Nested
    portrait: Portrait
    provenance: dict[str, Any]

    @property
    def setting(self) -> Setting:
        return self.scorer.setting

    @property
    def target(self) -> str:
        return self.setting.target

    @property
    def tree(self) -> Tree:
        return self.setting.tree

    @property
    def labels(self) -> tuple[str, ...]:
        return self.setting.layout.classes

    @cached_property
    def tables(self) -> Nested:
        return self.scorer.expand(self.weights)

    def __str__(self) -> str:
        return (
            f"{self.target} with {len(self.setting.species) - 1} informants, for"
            f" {some_of(self.labels[1:])}"
        )

    def without(self, sources: Collection[str]) -> "LabelModel":
        return replace(self, scorer=self.scorer.without(sources))

    def save(self, path: FilePath) -> None:
        header = {
            "task": "labels",
            "recipe": self.recipe.to_dict(),
            "labels": self.labels,
            "provenance": self.provenance,
        }
        arrays = model_file.flatten("weights", self.weights) | self.portrait.to_stored()
        model_file.write_model(path, self.setting, header, arrays)

    @classmethod
    def from_stored(cls, header: model_file.Header, arrays: Arrays) -> "LabelModel":
        recipe = Recipe.from_dict(header["recipe"])
        setting = model_file.stored_setting(
            header, _layout(list(map(str, header["labels"])), recipe)
        )
        scorer = Scorer(setting, recipe.build(setting))
        weights = model_file.stored_weights("weights", scorer, arrays)
        return cls(
            recipe, scorer, weights, Portrait.from_stored(arrays), dict(header["provenance"])
        )


def open_labels(path: FilePath, target: str, names: Names) -> list[tuple[Region, str]]:
    """An interval with no name is an `element`, and one named `*` is left open."""
    rows = read_bed(path)
    if not rows:
        raise InputError("the file has no interval", path)
    return [
        (
            region._replace(sequence=names.sequence(region.sequence, target)),
            "element" if name in ("", ".") else name,
        )
        for region, name in rows
    ]


def fit_label_model(
    genome: Genome,
    tree: Tree,
    intervals: Sequence[tuple[Region, str]],
    regions: Sequence[Region] | None,
    recipe: Recipe,
    run: Run,
) -> LabelModel:
    if recipe.training.objective == "boundary-accuracy":
        raise InputError("boundary-accuracy needs genes; use label-accuracy for labels")
    recipe = with_sources(replace(recipe, evidence=("cover",)), genome)
    layout = _layout(
        [BACKGROUND, *sorted({name for _, name in intervals} - {BACKGROUND, UNKNOWN_LABEL})], recipe
    )
    shared = shared_sequences(genome, [region for region, _ in intervals], "label file")
    parts = genome.known_parts(regions or shared)
    setting = make_setting(layout, tree, genome, parts, recipe.clades)
    genome, scorer = genome.with_species(setting.species), Scorer(setting, recipe.build(setting))

    number = {name: n for n, name in enumerate(layout.classes)} | {UNKNOWN_LABEL: DONT_CARE}
    index = Intervals((region, (region, number[name])) for region, name in intervals)
    tiles = [tile for part in parts for tile in part.tiles(PIECE)]
    census = _census((_paint(index, part) for part in parts), len(layout.classes))
    counts = {
        name: len(lengths) for name, lengths in zip(layout.classes, census.lengths, strict=True)
    }
    log.info("Labels: %s", ", ".join(f"{count:,} {name}" for name, count in counts.items()))
    if not any(list(counts.values())[1:]):
        raise InputError("no labelled interval lies in the regions that have sequence")

    examples = Shelf(partial(_example, scorer, genome, index), tiles)
    examples.stock(run.workers)
    weights = fit_weights(scorer, recipe, examples, count_weights(scorer, examples, census), run)
    labelled = (
        (genome.window(tile), _paint(index, tile)) for tile in tiles[:: -(-len(tiles) // 100)]
    )
    portrait = draw_portrait(setting, labelled, census)
    return LabelModel(
        recipe,
        scorer,
        weights,
        portrait,
        {"segments": counts, "bases": sum(p.length for p in parts)},
    )


def find_segments(
    model: LabelModel, genome: Genome, parts: Sequence[Region], workers: Workers
) -> Iterator[Segment]:
    tiles = plan_tiles(parts, _MARGIN, len(model.setting.species))
    shared = workers.share(model), workers.share(genome.laid_out_as(model.setting.species))
    return join_segments(
        track(workers.map(_label_tile, tiles, *shared), len(tiles), "Predicting"), model.labels
    )


def _label_tile(model: LabelModel, genome: Genome, tile: tuple[Region, Region]) -> Labelled:
    core, padded = tile
    prepared = model.scorer.prepare([View(genome.window(padded), model.setting.groups)])
    potentials, decoder = (
        model.scorer.potentials(model.tables, prepared),
        _decoder(model.setting.layout, padded.length),
    )
    return Labelled.crop(
        core, padded, decoder.best_path(potentials), decoder.marginals(potentials)[1].content
    )


def _layout(labels: Sequence[str], recipe: Recipe) -> Layout:
    if not 2 <= len(labels) <= MOST_LABELS:
        raise InputError(
            f"there must be between 1 and {MOST_LABELS - 1} labels, and the names give"
            f" {len(labels) - 1};"
            " if they are only identifiers, keep the first three columns"
        )
    bound = _BOUND if recipe.scores_segments else 1
    types = tuple(SegmentType(name, bound, n, n * len(labels) + n) for n, name in enumerate(labels))
    return Layout(tuple(labels), len(labels) ** 2, types)


def _decoder(layout: Layout, length: int) -> Decoder:
    syntax, bound = ChainSyntax.of(layout.classes), layout.duration_shape[1]
    return Chain(syntax) if bound == 1 else segment_decoder(syntax, length, bound=bound)


def _paint(index: Intervals[tuple[Region, int]], region: Region) -> np.ndarray:
    """Where two labels overlap, the position is left open."""
    classes = np.zeros(region.length, np.int8)
    for (_, start, end), label in index.overlapping(region):
        own = classes[max(start - region.start, 0) : end - region.start]
        own[:] = np.where((own == 0) | (own == label), label, DONT_CARE)
    return classes


def _example(
    scorer: Scorer, genome: Genome, index: Intervals[tuple[Region, int]], tile: Region
) -> Example:
    layout, classes = scorer.setting.layout, _paint(index, tile)
    free = _decoder(layout, tile.length)
    target = Target(
        free,
        free.given(allowed_classes(classes, len(layout.classes))),
        classes,
        np.zeros(0, np.int8),
    )
    return Example(scorer.prepare([View(genome.window(tile), scorer.setting.groups)]), target)


def _census(labelings: Iterable[np.ndarray], count: int) -> Census:
    uses = np.zeros((count, count))
    lengths: list[list[int]] = [[] for _ in range(count)]
    for cuts, labels in (Path(classes).segments() for classes in labelings):
        sizes = np.diff(cuts)
        for label in range(count):
            lengths[label] += sizes[labels == label].tolist()
            uses[label, label] += np.sum(sizes[labels == label] - 1)
        known = (labels[:-1] >= 0) & (labels[1:] >= 0)
        np.add.at(uses, (labels[:-1][known], labels[1:][known]), 1)
    return Census(
        uses.ravel(), np.repeat(uses.sum(axis=1), count), [np.array(own, int) for own in lengths]
    )
