"""A picture of a locus: genes, posteriors, informant coverage and evidence."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import numpy as np

from phylocrf.data.alphabet import GAP, UNKNOWN
from phylocrf.data.errors import InputError
from phylocrf.data.evidence import INTRON, Evidence
from phylocrf.data.gene import Transcript
from phylocrf.data.intervals import Intervals
from phylocrf.data.region import Region
from phylocrf.data.window import Window
from phylocrf.genefinder.model import Model
from phylocrf.io.extras import require
from phylocrf.io.files import FilePath, open_output
from phylocrf.io.names import Renames
from phylocrf.io.regions import RegionSpec
from phylocrf.parallel import Workers
from phylocrf.sources import inputs
from phylocrf.sources.alignments import Paths
from phylocrf.studies.canvas import BLUE, GREY, INK, ORANGE, canvas
from phylocrf.verbs.predict import find_genes
from phylocrf.verbs.score import TRACKS, Scoring, score

MOST_BASES, MOST_REGIONS = 1_000_000, 12
_BINS = 600
_NAMED_ROWS = 30
_FORMATS = ("png", "svg", "pdf")


def plot(
    model: Model | FilePath,
    path: FilePath,
    *,
    regions: RegionSpec,
    reference: FilePath | Iterable[Transcript] | None = None,
    alignment: Paths = None,
    genome: FilePath | None = None,
    informants: str | Sequence[str] | None = None,
    evidence: inputs.Sources = None,
    allow_missing_evidence: bool = False,
    rename: Renames = None,
    threads: int | None = None,
) -> None:
    """Draw each region, one below another, as PNG, SVG or PDF by the suffix of `path`."""
    require("matplotlib", "plot")
    if (suffix := PurePath(path).suffix[1:].lower()) not in _FORMATS:
        raise InputError(f"the picture's name must end in one of {', '.join(_FORMATS)}", path)
    scoring = score(
        model,
        alignment=alignment,
        genome=genome,
        regions=regions,
        informants=informants,
        evidence=evidence,
        allow_missing_evidence=allow_missing_evidence,
        rename=rename,
        threads=threads,
    )
    if len(scoring.parts) > MOST_REGIONS or max(part.length for part in scoring.parts) > MOST_BASES:
        raise InputError(
            f"a picture shows at most {MOST_REGIONS} regions of at most {MOST_BASES:,} bases"
        )
    known = (
        inputs.open_annotation(reference, scoring.model.target, scoring.names) if reference else []
    )
    index, informant_rows = (
        Intervals((gene.region, gene) for gene in known),
        len(scoring.genome.species) - 1,
    )
    heights = (
        [0.55] * (1 + bool(known))
        + [1.2]
        + [0.14 * min(informant_rows, _NAMED_ROWS) + 0.1] * bool(informant_rows)
    )
    heights += [0.55] * len(scoring.genome.evidence)
    with canvas(11, (sum(heights) + 0.9) * len(scoring.parts)) as figure:
        for frame, region in zip(
            figure.subfigures(len(scoring.parts), squeeze=False)[:, 0], scoring.parts, strict=True
        ):
            panels = list(frame.subplots(len(heights), sharex=True, height_ratios=heights))
            _draw_region(panels, scoring, region, index.overlapping(region) if known else None)
        with open_output(path, "wb") as stream:
            figure.savefig(stream, format=suffix, dpi=130)


def _draw_region(
    panels: list[Any], scoring: Scoring, region: Region, known: list[Transcript] | None
) -> None:
    # Genes that cross the picture's edges are predicted whole.
    around = scoring.genome.known_parts([region.widened(scoring.model.long_gene)])
    genes = list(find_genes(scoring.model, scoring.genome, around, Workers(1)))
    panels[0].set(title=str(region), xlim=(region.start, region.end))
    panels[-1].xaxis.set_major_formatter("{x:,.0f}")
    for axes in panels[:-1]:
        axes.spines["bottom"].set_visible(False)
        axes.tick_params(axis="x", length=0)
    if known is not None:
        _draw_genes(panels.pop(0), "reference", known, GREY, region)
    _draw_genes(panels.pop(0), "predicted", genes, BLUE, region)
    _draw_posteriors(panels.pop(0), replace(scoring, parts=around), region)
    window = scoring.genome.window(region)
    if len(window.species) > 1:
        _draw_informants(panels.pop(0), window, region)
    for axes, (name, items) in zip(panels, window.evidence.items(), strict=True):
        _draw_evidence(axes, name, items, region)


def _label(axes: Any, text: str, ticks: Sequence[float], names: Sequence[str]) -> None:
    axes.set_ylabel(text, rotation=0, ha="right", va="center")
    axes.set_yticks(ticks, names)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def _draw_genes(
    axes: Any, name: str, genes: Sequence[Transcript], colour: str, region: Region
) -> None:
    for gene in genes:
        level = 0.5 if gene.strand == "+" else -0.5
        axes.hlines(level, gene.start, gene.end, colour, linewidth=1)
        axes.broken_barh(
            [(a, b - a) for a, b in gene.exons], (level - 0.35, 0.7), color=colour, linewidth=0
        )
        widest = max(gene.exons, key=lambda exon: exon[1] - exon[0])
        middle = sum(widest) / 2
        if (
            colour == BLUE
            and widest[1] - widest[0] > region.length / 35
            and region.start < middle < region.end
        ):
            axes.text(
                middle,
                level,
                f"{gene.probability:.2f}",
                color="white",
                ha="center",
                va="center_baseline",
                fontsize=7.5,
            )
    axes.set_ylim(-1, 1)
    _label(axes, name, [0.5, -0.5], ["+", "\N{MINUS SIGN}"])


def _binned(values: np.ndarray) -> np.ndarray:
    cuts = np.unique(np.linspace(0, values.shape[-1], _BINS + 1).astype(int))
    return np.add.reduceat(values.astype(np.float32), cuts[:-1], axis=-1) / np.diff(cuts)


def _draw_posteriors(axes: Any, scoring: Scoring, region: Region) -> None:
    tracks = {name: np.zeros(region.length) for name in TRACKS}
    for share, values in scoring.posteriors():
        _, start, end = region.clip(share.start, share.end)
        for name, track in tracks.items() if start < end else ():
            track[start - region.start : end - region.start] = values[name][
                start - share.start : end - share.start
            ]
    for name, track in tracks.items():
        (part, strand), heights = name.split("_"), _binned(track)
        edges, colour = (
            np.linspace(region.start, region.end, len(heights) + 1),
            BLUE if part == "coding" else ORANGE,
        )
        axes.stairs(
            heights if strand == "plus" else -heights,
            edges,
            fill=True,
            color=colour,
            alpha=0.6,
            label=part * (strand == "plus"),
        )
    axes.axhline(0, color=INK, linewidth=0.5)
    axes.set_ylim(-1.05, 1.05)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    _label(axes, "posterior", [1, 0, -1], ["+ 1", "0", "\N{MINUS SIGN} 1"])


def _draw_informants(axes: Any, window: Window, region: Region) -> None:
    rows = window.bases[1:]
    aligned, same = _binned(rows <= GAP), _binned((rows == window.target) & (rows < UNKNOWN))
    identity = np.ma.masked_where(aligned < 0.5, 100 * same / np.maximum(aligned, 1e-9))
    extent = region.start, region.end, len(rows) - 0.5, -0.5
    image = axes.imshow(
        identity,
        cmap="Greys",
        vmin=40,
        vmax=115,
        aspect="auto",
        extent=extent,
        interpolation="nearest",
    )
    key = axes.figure.colorbar(
        image, axes.inset_axes((1.015, 0.05, 0.012, 0.9)), label="% identity", ticks=[50, 75, 100]
    )
    key.ax.set_ylim(40, 100)
    named = range(0, len(rows), -(-len(rows) // _NAMED_ROWS))
    _label(axes, "", named, [window.species[row + 1] for row in named])
    axes.tick_params(axis="y", labelsize=7.5)


def _draw_evidence(axes: Any, name: str, items: Evidence, region: Region) -> None:
    for strand in (1, 0, -1):
        for is_intron, height, colour in ((False, 0.55, INK), (True, 0.3, ORANGE)):
            own = items.select((items.strand == strand) & ((items.kind == INTRON) == is_intron))
            spans = np.column_stack([own.start + region.start, own.end - own.start])
            axes.broken_barh(
                spans, (0.65 * strand - height / 2, height), color=colour, alpha=0.6, linewidth=0
            )
    axes.set_ylim(-1, 1)
    _label(axes, name, [0.65, -0.65], ["+", "\N{MINUS SIGN}"])
