"""Decoding sequences of any length, in windows that overlap."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Protocol

from phylocrf.data.gene import Transcript
from phylocrf.data.isoforms import named_isoforms
from phylocrf.data.region import Region, batch_regions
from phylocrf.data.tiling import Tile, padded_tiles, usual_tile_size
from phylocrf.genefinder.gene_crf import GeneCRF
from phylocrf.genefinder.prediction.decode import Decoded, Detail, decode
from phylocrf.genefinder.prediction.joining import Share, share_out
from phylocrf.genefinder.prediction.summary import Summary
from phylocrf.io.genome import Genome
from phylocrf.parallel import Workers
from phylocrf.progress import track

_MARGINS_PER_WINDOW = 8  # keeps the share of bases that are decoded twice small
_LONGEST_USUAL_WINDOW = 2_000_000
_BEST_PARSE = Detail()


class GeneFinder(Protocol):
    """A `Model`, or one that is still being trained."""

    @property
    def crf(self) -> GeneCRF: ...

    @property
    def context(self) -> int: ...


def find_genes(
    model: GeneFinder,
    genome: Genome,
    parts: Sequence[Region],
    workers: Workers,
    *,
    window: int | None = None,
    detail: Detail = _BEST_PARSE,
    least_probability: float = 0.0,
    summary: Summary | None = None,
) -> Iterator[Transcript]:
    """Yield the genes in order of position, and add what is found to `summary`."""
    summary = summary or Summary()
    for share in decode_windows(
        model, genome, parts, workers, window=window, detail=detail, summary=summary
    ):
        for isoforms in share.isoforms:
            is_likely = [(each.probability or 0) >= least_probability for each in isoforms]
            if is_likely[0]:
                summary.add_gene(isoforms[0])
                named = named_isoforms(isoforms, isoforms[0].named_by_position().gene)
                yield from compress(named, is_likely)


def decode_windows(
    model: GeneFinder,
    genome: Genome,
    parts: Sequence[Region],
    workers: Workers,
    *,
    window: int | None = None,
    detail: Detail = _BEST_PARSE,
    summary: Summary | None = None,
) -> Iterator[Share]:
    batches = _plan_batches(model, parts, window)
    genome = genome.laid_out_as(model.crf.scorer.setting.species)
    common = (workers.share(model.crf), workers.share(genome), detail)

    def windows() -> Iterator[Decoded]:
        for batch in track(workers.map(decode, batches, *common), len(batches), "Predicting"):
            for decoded in batch:
                if summary:
                    summary.add_bases(known=decoded.known, informed=decoded.informed)
                yield decoded

    def redo(region: Region) -> Decoded:
        return next(workers.map(decode, [[Tile(region, region)]], *common))[0]

    return share_out(windows(), redo)


def _plan_batches(model: GeneFinder, parts: Sequence[Region], size: int | None) -> list[list[Tile]]:
    margin = model.context
    for_long_genes = min(margin * _MARGINS_PER_WINDOW, _LONGEST_USUAL_WINDOW)
    size = size or max(usual_tile_size(len(model.crf.scorer.setting.species)), for_long_genes)
    # Neighbours whose edges are closer than a margin feel them alike, and can agree and be wrong.
    size = max(size, margin)
    tiles = padded_tiles(parts, size, margin)
    in_order = iter(tiles)
    batches = batch_regions((tile.padded for tile in tiles), size)
    return [[next(in_order) for _ in batch] for batch in batches]
