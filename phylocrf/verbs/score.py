"""Asking a model about given transcripts, and about every position."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from phylocrf.crf.semimarkov import Inference
from phylocrf.data.gene import Transcript
from phylocrf.data.intervals import Intervals
from phylocrf.data.region import Region
from phylocrf.features.base import INFORMANTS
from phylocrf.features.view import View
from phylocrf.genefinder.grammar import CODON, INTRON, PER_STRAND
from phylocrf.genefinder.model import Model
from phylocrf.genefinder.orf_graph import junctions_of_sites
from phylocrf.genefinder.parses import paint_genes, signals_of
from phylocrf.genefinder.pieces import Piece
from phylocrf.genefinder.prediction.windows import share_out
from phylocrf.genefinder.sites import open_reading_frames
from phylocrf.genefinder.training.corpus import shared_sequences
from phylocrf.io.files import FilePath, all_or_none
from phylocrf.io.genome import Genome
from phylocrf.io.names import Names, Renames
from phylocrf.io.regions import RegionSpec
from phylocrf.io.spool import Spool
from phylocrf.io.table import write_table
from phylocrf.io.tracks import write_track
from phylocrf.parallel import Workers
from phylocrf.sources import inputs
from phylocrf.sources.alignments import Paths
from phylocrf.verbs.predict import decode_windows, open_for

TRACKS = {
    "coding_plus": slice(CODON, CODON + 3),
    "coding_minus": slice(CODON + PER_STRAND, CODON + PER_STRAND + 3),
    "intron_plus": slice(INTRON, INTRON + 1),
    "intron_minus": slice(INTRON + PER_STRAND, INTRON + PER_STRAND + 1),
}
_BATCH = 250_000


class Score(NamedTuple):
    transcript: Transcript
    comparative: float  # log odds of coding against intergenic, from the informants' features
    sequence: float  # the same from the target's own features, and any evidence
    probability: float  # of exactly this gene
    exon_probabilities: tuple[float, ...]
    intron_probabilities: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Scoring:
    """A model with its inputs open."""

    model: Model
    genome: Genome
    parts: list[Region]
    names: Names
    threads: int | None = None

    def transcripts(self, annotation: FilePath | Iterable[Transcript]) -> list[Score]:
        """Score those that lie wholly in the regions.

        What the grammar forbids has probability 0.
        """
        given = inputs.open_annotation(annotation, self.model.target, self.names)
        if given:
            shared_sequences(self.genome, [transcript.region for transcript in given])
        parts, margin = Intervals((part, part) for part in self.parts), self.model.context
        tiles: dict[Region, list[Transcript]] = {}
        for transcript in given:
            for part in parts.overlapping(transcript.region):
                if part.contains(transcript.region):
                    first = transcript.start - transcript.start % _BATCH
                    tiles.setdefault(part.clip(first, first + _BATCH), []).append(transcript)
        jobs = [
            (
                parts.overlapping(tile)[0].clip(
                    min(t.start for t in own) - margin, max(t.end for t in own) + margin
                ),
                own,
            )
            for tile, own in tiles.items()
        ]
        with Workers(self.threads) as workers:
            return [score for scores in workers.map(self._score_region, jobs) for score in scores]

    def open_reading_frames(self, shortest: int) -> list[Transcript]:
        """Each stop codon with its farthest ATG, if at least `shortest` bases apart."""
        code = self.model.crf.grammar.code
        found = [
            replace(orf.shifted(part.start), sequence=part.sequence)
            for part in self.parts
            for orf in open_reading_frames(self.genome.target(part), code, shortest)
        ]
        return [replace(orf, name=f"orf{number}") for number, orf in enumerate(found, 1)]

    def posteriors(self) -> Iterator[tuple[Region, dict[str, np.ndarray]]]:
        """The probability of each of TRACKS at each position, a stretch at a time."""
        with Workers(self.threads) as workers:
            for window, share in share_out(
                *decode_windows(self.model, self.genome, self.parts, workers, tracks=True)
            ):
                assert window.classes is not None
                own = window.classes[
                    :, share.start - window.region.start : share.end - window.region.start
                ]
                yield share, {name: own[rows].sum(axis=0) for name, rows in TRACKS.items()}

    @all_or_none()
    def write_tracks(self, prefix: FilePath) -> None:
        """Write PREFIX.coding_plus.bw and so on."""
        spool = Spool()
        stored = [
            (
                region,
                {
                    name: spool.append(np.rint(values * 1000).astype(np.uint16))
                    for name, values in tracks.items()
                },
            )
            for region, tracks in self.posteriors()
        ]
        for name, path in track_files(prefix).items():
            pieces = (
                (r, spool.read_into(np.empty(r.length, np.uint16), at[name]) / 1000)
                for r, at in stored
            )
            write_track(pieces, path, self.genome.lengths)

    def _score_region(self, job: tuple[Region, list[Transcript]]) -> list[Score]:
        region, given = job
        crf, window = (
            self.model.crf,
            self.genome.laid_out_as(self.model.setting.species).joined_window([region]),
        )
        shift = Piece([region], [], []).offsets[0] - region.start
        genes = [t.shifted(shift).with_stop_codon(window.target, crf.grammar.code) for t in given]
        piece = Piece([region], [[gene.shifted(-shift) for gene in genes]], [[]])
        views = self.model.screen.views(window, self.model.setting.groups, piece)
        prepared = crf.scorer.prepare(views)
        potentials = crf.scorer.potentials(crf.tables, prepared)
        inference = crf.decoder(views).infer(potentials).sharpened(crf.sharpness)
        informed = {
            name: own
            for name, own in crf.tables.items()
            if crf.scorer.features[name].source == INFORMANTS
        }
        comparative = crf.scorer.potentials(informed, prepared).content
        junctions = junctions_of_sites(inference.decoder.lattice.site)

        scores = []
        for transcript, gene in zip(given, genes, strict=True):
            classes = np.zeros(gene.region.length, np.int8)
            paint_genes(classes, [gene.shifted(-gene.start)])
            coding = np.concatenate([np.arange(*exon) for exon in gene.exons])
            cells = classes[coding - gene.start], coding
            total, part = (
                float(c[cells].sum(dtype=float)) * crf.sharpness
                for c in (potentials.content, comparative)
            )
            scores.append(
                Score(
                    transcript,
                    part,
                    total - part,
                    *_probabilities(inference, junctions, views, gene),
                )
            )
        return scores


def _probabilities(
    inference: Inference, junctions: np.ndarray, views: Sequence[View], gene: Transcript
) -> tuple[float, tuple[float, ...], tuple[float, ...]]:
    minus = gene.strand == "-"
    site = views[minus].candidates.find(
        *np.transpose(signals_of(gene.mirrored(len(views[0])) if minus else gene))
    )
    site = site[:: -1 if minus else 1]
    stops = [junctions[[n + minus * len(views[0].candidates)] if n >= 0 else []] for n in site]
    each = [inference.run_probability(stops[n : n + 2]) for n in range(len(stops) - 1)]
    return inference.run_probability(stops), tuple(each[::2]), tuple(each[1::2])


def score(
    model: Model | FilePath,
    *,
    alignment: Paths = None,
    genome: FilePath | None = None,
    regions: RegionSpec = None,
    informants: str | Sequence[str] | None = None,
    evidence: inputs.Sources = None,
    allow_missing_evidence: bool = False,
    rename: Renames = None,
    threads: int | None = None,
) -> Scoring:
    """Open a gene model's inputs for queries."""
    names = Names.load(rename)
    opened = open_for(
        Model.load(model),
        alignment,
        genome,
        regions,
        informants,
        evidence,
        allow_missing_evidence,
        names,
        threads,
    )
    return Scoring(*opened, names, threads)


def track_files(prefix: FilePath) -> dict[str, str]:
    return {name: f"{prefix}.{name}.bw" for name in TRACKS}


def write_scores(scores: Iterable[Score], path: FilePath) -> None:
    header = "transcript sequence start end strand codons"
    header += " comparative_log_odds sequence_log_odds probability"
    rows = (
        (
            t.name,
            t.sequence,
            t.start + 1,
            t.end,
            t.strand,
            t.coding_length // 3,
            comparative,
            own,
            probability,
        )
        for t, comparative, own, probability, _, _ in scores
    )
    write_table(path, header.split(), rows)
