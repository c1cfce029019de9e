"""A picture of a locus: genes, posteriors, informant coverage and evidence."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import numpy as np
lazy from matplotlib.figure import Figure

from phylocrf.data import checks
from phylocrf.data.alphabet import GAP, UNKNOWN
from phylocrf.data.errors import InputError
from phylocrf.data.evidence import INTRON, Evidence
from phylocrf.data.gene import Transcript
from phylocrf.data.intervals import Intervals
from phylocrf.data.region import Region
from phylocrf.data.window import Window
from phylocrf.genefinder.model import Model
from phylocrf.genefinder.prediction.windows import find_genes
from phylocrf.io.extras import require
from phylocrf.io.files import FilePath, open_output
from phylocrf.io.names import Renames
from phylocrf.io.regions import RegionSpec
from phylocrf.parallel import Workers
from phylocrf.sources.alignments import Paths
from phylocrf.sources.inputs import Sources
from phylocrf.studies.canvas import BLUE, GREY, INK, ORANGE, canvas
from phylocrf.verbs.score import TRACKS, Scoring, score

MOST_BASES = 1_000_000
MOST_REGIONS = 12
_BINS = 600
_NAMED_ROWS = 30
_FORMATS = ("png", "svg", "pdf")


def plot(
    model: Model | FilePath,
    path: FilePath | None = None,
    *,
    regions: RegionSpec,
    reference: FilePath | Iterable[Transcript] | None = None,
    alignment: Paths = None,
    relatives: Paths = None,
    genome: FilePath | None = None,
    informants: str | Sequence[str] | None = None,
    evidence: Sources = None,
    allow_missing_evidence: bool = False,
    rename: Renames = None,
    threads: int | None = None,
) -> Figure:
    """Draw regions, one below another: their genes, posteriors, informants and evidence.

    :param model: A gene model, its file, or the name of a bundled model.
    :param path: If given, a file to write the picture to: PNG, SVG or PDF, by its suffix.
    :param regions: What to draw: text such as `"chr1:1000-5000"`, a BED file, or `Region`s. There
        may be 12, of up to a megabase each.
    :param reference: Known genes to draw above the predicted ones: a file, or `Transcript`s.
    :param alignment: One or more MAF files, aligned FASTA, or a packed store.
    :param relatives: Genomes to align to `genome`, in place of an alignment: FASTA or 2bit files,
        as a list or by their names.
    :param genome: The target's FASTA. It supplies the bases that no block covers.
    :param informants: The informants to use: a list, `"A,B"` or `"none"`. By default, all.
    :param evidence: A file for each source that the model was trained with, by its name.
    :param allow_missing_evidence: Whether some of those sources may be left out.
    :param rename: New names for species and sequences, as a mapping or a file of two columns.
    :param threads: How many to use. By default, one for each core.
    :return: The matplotlib figure, which a notebook shows.
    :raises InputError: If an argument or a file cannot be used, the regions are too many or too
        long, or the extra `plot` is missing.
    """
    require("matplotlib", "plot")
    suffix = "" if path is None else PurePath(checks.file_path("path", path)).suffix[1:].lower()
    if path is not None and suffix not in _FORMATS:
        raise InputError(f"the picture's name must end in one of {', '.join(_FORMATS)}", path)
    scoring = score(
        model,
        alignment=alignment,
        relatives=relatives,
        genome=genome,
        regions=regions,
        informants=informants,
        evidence=evidence,
        allow_missing_evidence=allow_missing_evidence,
        rename=rename,
        threads=threads,
    )
    parts = scoring.parts
    if len(parts) > MOST_REGIONS or max(part.length for part in parts) > MOST_BASES:
        raise InputError(
            f"a picture shows at most {MOST_REGIONS} regions of at most {MOST_BASES:,} bases"
        )
    known = []
    if reference is not None:
        known = scoring.inputs.open_annotation(reference, scoring.model.target)
    index = Intervals((gene.region, gene) for gene in known)

    heights = _panel_heights(scoring, has_reference=bool(known))
    with canvas(11, (sum(heights) + 0.9) * len(parts)) as figure:
        frames = figure.subfigures(len(parts), squeeze=False)[:, 0]
        for frame, region in zip(frames, parts, strict=True):
            panels = list(frame.subplots(len(heights), sharex=True, height_ratios=heights))
            _draw_region(panels, scoring, region, index.overlapping(region) if known else None)
        if path is not None:
            with open_output(path, "wb") as stream:
                figure.savefig(stream, format=suffix, dpi=130)
    return figure


def _panel_heights(scoring: Scoring, has_reference: bool) -> list[float]:
    """In inches, from the top."""
    informants = len(scoring.genome.species) - 1
    genes = [0.55] * (1 + has_reference)
    posteriors = [1.2]
    identity = [0.14 * min(informants, _NAMED_ROWS) + 0.1] if informants else []
    evidence = [0.55] * len(scoring.genome.evidence)
    return genes + posteriors + identity + evidence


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
        start, end = max(gene.exons, key=lambda exon: exon[1] - exon[0])
        middle = (start + end) / 2
        has_room = end - start > region.length / 35 and region.start < middle < region.end
        if colour == BLUE and has_room:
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
        if start < end:
            in_region = slice(start - region.start, end - region.start)
            in_share = slice(start - share.start, end - share.start)
            for name, track in tracks.items():
                track[in_region] = values[name][in_share]
    for name, track in tracks.items():
        part, strand = name.split("_")
        heights = _binned(track)
        edges = np.linspace(region.start, region.end, len(heights) + 1)
        colour = BLUE if part == "coding" else ORANGE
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
    aligned = _binned(rows <= GAP)
    same = _binned((rows == window.target) & (rows < UNKNOWN))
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
            chosen = items.select((items.strand == strand) & ((items.kind == INTRON) == is_intron))
            spans = np.column_stack([chosen.start + region.start, chosen.end - chosen.start])
            axes.broken_barh(
                spans, (0.65 * strand - height / 2, height), color=colour, alpha=0.6, linewidth=0
            )
    axes.set_ylim(-1, 1)
    _label(axes, name, [0.65, -0.65], ["+", "\N{MINUS SIGN}"])
