"""A picture of a locus: genes, posteriors, informant coverage and evidence."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import numpy as np
lazy from matplotlib.figure import Figure

from phylocrf.data import checks
from phylocrf.data.errors import InputError
from phylocrf.data.evidence import Evidence
from phylocrf.data.gene import Transcript
from phylocrf.data.intervals import Intervals
from phylocrf.data.region import Region
from phylocrf.genefinder.model import Model
from phylocrf.genefinder.prediction.transcripts import Wanted, find_transcripts
from phylocrf.io.extras import require
from phylocrf.io.files import FilePath, open_output
from phylocrf.io.names import Renames
from phylocrf.io.regions import RegionSpec
from phylocrf.parallel import Workers
from phylocrf.sources.alignments import Paths
from phylocrf.sources.inputs import Sources
from phylocrf.studies.canvas import canvas
from phylocrf.studies.panels import (
    Panel,
    evidence_panels,
    gene_panel,
    informant_panel,
    legend_entries,
    posterior_panel,
)
from phylocrf.verbs.score import TRACKS, Scoring, score

MOST_BASES = 1_000_000
MOST_REGIONS = 12
_FRAME = 0.9  # inches, for a title and an axis
_LEGEND = 0.3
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
    utrs: bool = False,
    isoforms: bool = False,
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
    :param evidence: Files by the names of their sources, as for `predict`.
    :param allow_missing_evidence: Whether some of those sources may be left out.
    :param utrs: Whether to give the predicted transcripts their untranslated regions.
    :param isoforms: Whether to predict alternative transcripts.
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
    wanted = Wanted(utrs, isoforms)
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
    index = Intervals((gene.extent, gene) for gene in known)

    panels = [
        _panels(scoring, wanted, part, index.overlapping(part) if known else None) for part in parts
    ]
    heights = [sum(panel.height for panel in of_region) + _FRAME for of_region in panels]
    with canvas(11, sum(heights) + _LEGEND) as figure:
        frames = figure.subfigures(len(parts), squeeze=False, height_ratios=heights)[:, 0]
        for frame, region, of_region in zip(frames, parts, panels, strict=True):
            _draw_region(frame, region, of_region)
        entries = legend_entries(has_evidence=bool(scoring.genome.evidence))
        figure.legend(handles=entries, loc="outside lower center", ncols=len(entries))
        if path is not None:
            with open_output(path, "wb") as stream:
                figure.savefig(stream, format=suffix, dpi=130)
    return figure


def _panels(
    scoring: Scoring, wanted: Wanted, region: Region, known: list[Transcript] | None
) -> list[Panel]:
    """From the top."""
    # Genes that cross the picture's edges are predicted whole.
    genome = scoring.genome
    around = genome.known_parts([region.widened(scoring.model.long_gene)])
    found = find_transcripts(scoring.model, genome, around, Workers(1), wanted)
    shown = Intervals((gene.extent, gene) for gene in found).overlapping(region)
    panels = [] if known is None else [gene_panel("reference", known, region, is_predicted=False)]
    panels.append(gene_panel("predicted", shown, region, is_predicted=True))
    panels.append(posterior_panel(_posteriors(replace(scoring, parts=around), region), region))
    window = genome.window(region)
    if len(window.species) > 1:
        panels.append(informant_panel(window, region))
    for name, tracks in genome.evidence.items():
        track = tracks.get(region.sequence)
        items = track.near(region.start, region.end) if track else Evidence.from_rows([])
        panels += evidence_panels(name, items.select(items.end > region.start), region)
    return panels


def _posteriors(scoring: Scoring, region: Region) -> dict[str, np.ndarray]:
    tracks = {name: np.zeros(region.length) for name in TRACKS}
    for share, values in scoring.posteriors():
        _, start, end = region.clip(share.start, share.end)
        if start < end:
            in_region = slice(start - region.start, end - region.start)
            in_share = slice(start - share.start, end - share.start)
            for name, track in tracks.items():
                track[in_region] = values[name][in_share]
    return tracks


def _draw_region(frame: Any, region: Region, panels: list[Panel]) -> None:
    rows = frame.subplots(len(panels), sharex=True, height_ratios=[each.height for each in panels])
    rows[0].set(title=str(region), xlim=(region.start, region.end))
    rows[-1].xaxis.set_major_formatter("{x:,.0f}")
    for axes in rows[:-1]:
        axes.spines["bottom"].set_visible(False)
        axes.tick_params(axis="x", length=0)
    for axes, panel in zip(rows, panels, strict=True):
        panel.draw(axes)
