"""Asking a model about given transcripts, and about every position."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from phylocrf.data import checks
from phylocrf.data.gene import Transcript
from phylocrf.data.region import Region
from phylocrf.data.tree import Tree
from phylocrf.genefinder.model import Model
from phylocrf.genefinder.open_frames import open_reading_frames, placed_in
from phylocrf.genefinder.prediction.decode import Detail
from phylocrf.genefinder.prediction.scoring import Score, score_transcripts
from phylocrf.genefinder.prediction.windows import decode_windows
from phylocrf.io.files import FilePath, all_or_none
from phylocrf.io.genome import Genome
from phylocrf.io.names import Renames
from phylocrf.io.regions import RegionSpec
from phylocrf.io.spool import Spool
from phylocrf.io.table import write_table
from phylocrf.io.tracks import write_track
from phylocrf.sources.alignments import Paths
from phylocrf.sources.inputs import Inputs, Sources
from phylocrf.sources.sequences import shared_sequences
from phylocrf.verbs.application import Application
from phylocrf.verbs.results import Record, ResultList

TRACKS = ("coding_plus", "coding_minus", "intron_plus", "intron_minus")
_COLUMNS = (
    "transcript",
    "sequence",
    "start",
    "end",
    "strand",
    "codons",
    "comparative_log_odds",
    "sequence_log_odds",
    "probability",
)
_STEPS = 1000  # in which a track's probabilities are kept


class Scores(ResultList[Score]):
    """A list of the `Score` of each transcript."""

    def records(self) -> list[Record]:
        """The scores as rows, which `pandas.DataFrame` takes as they are.

        :return: A dictionary for each, with the columns that `write_scores` writes. Here `start`
            is 0-based.
        """
        return [dict(zip(_COLUMNS, _row(score, first_base=0), strict=True)) for score in self]

    def _describe(self, item: Score) -> str:
        return (
            f"{item.transcript.name}: comparative {item.comparative:.1f},"
            f" sequence {item.sequence:.1f}, probability {item.probability:.2f}"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Scoring:
    """A gene model with its inputs open, as `score` gives it.

    :param model: The model, without the features that have nothing to read.
    :param genome: The target with its informants and evidence.
    :param parts: The stretches of the regions that have sequence.
    :param inputs: The options that they were opened with.
    """

    model: Model
    genome: Genome
    parts: list[Region]
    inputs: Inputs

    def __repr__(self) -> str:
        return f"<Scoring of {sum(part.length for part in self.parts):,} bases by {self.model}>"

    def transcripts(self, annotation: FilePath | Iterable[Transcript]) -> Scores:
        """Score the transcripts that lie wholly in the regions.

        :param annotation: A file of genes, or `Transcript`s.
        :return: Their scores. What the grammar forbids has probability 0.
        :raises InputError: If the annotation cannot be read, or is of other sequences.
        """
        given = self.inputs.open_annotation(annotation, self.model.target)
        if given:
            shared_sequences(self.genome, [transcript.region for transcript in given])
        with self.inputs.open_workers(self.genome) as workers:
            return Scores(score_transcripts(self.model, self.genome, self.parts, given, workers))

    def open_reading_frames(self, shortest: int) -> list[Transcript]:
        """List each stop codon with its farthest start codon, on both strands.

        :param shortest: The least length, in bases.
        :return: The frames, as transcripts of one exon.
        :raises InputError: If `shortest` is not a positive whole number.
        """
        checks.whole_number("shortest", shortest, least=1)
        grammar = self.model.crf.grammar
        frames = [
            placed_in(part, frame)
            for part in self.parts
            for frame in open_reading_frames(self.genome.target(part), grammar, shortest)
        ]
        return [replace(frame, name=f"orf{number}") for number, frame in enumerate(frames, 1)]

    def posteriors(self) -> Iterator[tuple[Region, dict[str, np.ndarray]]]:
        """The probability of being coding, and of lying in an intron, at each position.

        :return: An iterator over stretches that tile the regions. Each comes with the arrays
            `coding_plus`, `coding_minus`, `intron_plus` and `intron_minus`.
        """
        classes = self._track_classes()
        with self.inputs.open_workers(self.genome) as workers:
            shares = decode_windows(
                self.model, self.genome, self.parts, workers, detail=Detail(tracks=True)
            )
            for window, region in shares:
                assert window.classes is not None
                first = region.start - window.region.start
                content = window.classes[:, first : first + region.length]
                yield region, {name: content[rows].sum(axis=0) for name, rows in classes.items()}

    @all_or_none()
    def write_tracks(self, prefix: FilePath, *, format: str = "bw") -> None:
        """Write the four arrays of `posteriors`.

        :param prefix: The files are PREFIX.coding_plus.bw and so on.
        :param format: `"bw"` for bigWig, or `"wig"`.
        :raises InputError: If a file cannot be written, or the extra `bigwig` is missing.
        """
        files = track_files(
            checks.file_path("prefix", prefix), checks.choice("format", format, ("bw", "wig"))
        )
        spool = Spool()
        places: dict[str, dict[Region, int]] = {name: {} for name in TRACKS}
        for region, tracks in self.posteriors():
            for name, values in tracks.items():
                places[name][region] = spool.append(np.rint(values * _STEPS).astype(np.uint16))
        for name, path in files.items():
            pieces = (
                (region, spool.read_into(np.empty(region.length, np.uint16), place) / _STEPS)
                for region, place in places[name].items()
            )
            write_track(pieces, path, self.genome.lengths)

    def _track_classes(self) -> dict[str, list[int]]:
        layout = self.model.crf.layout
        classes = {}
        for strand, is_minus in {"plus": False, "minus": True}.items():
            codon = layout.content_class(layout.grammar.exon, is_minus)
            introns = {layout.content_class(state, is_minus) for state in layout.grammar.introns}
            classes[f"coding_{strand}"] = [codon, codon + 1, codon + 2]
            classes[f"intron_{strand}"] = sorted(introns)
        return {name: classes[name] for name in TRACKS}


def score(
    model: Model | FilePath,
    *,
    alignment: Paths = None,
    relatives: Paths = None,
    genome: FilePath | None = None,
    regions: RegionSpec = None,
    tree: FilePath | Tree | None = None,
    target: str | None = None,
    informants: str | Sequence[str] | None = None,
    evidence: Sources = None,
    allow_missing_evidence: bool = False,
    rename: Renames = None,
    threads: int | None = None,
) -> Scoring:
    """Open a gene model's inputs, to ask about transcripts and positions.

    :param model: A gene model, its file, or the name of a bundled model.
    :param alignment: One or more MAF files, aligned FASTA, or a packed store.
    :param relatives: Genomes to align to `genome`, in place of an alignment: FASTA or 2bit files,
        as a list or by their names.
    :param genome: The target's FASTA. It supplies the bases that no block covers. With no
        alignment, the target is used alone.
    :param regions: Where to look: text such as `"chr1,chr2:1000-5000"`, a BED file, or `Region`s.
        By default, everywhere.
    :param tree: The tree of the species, as for `predict`.
    :param target: The genome that is asked about, as for `predict`.
    :param informants: The informants to use: a list, `"A,B"` or `"none"`. By default, all.
    :param evidence: A file for each source that the model was trained with, by its name.
    :param allow_missing_evidence: Whether some of those sources may be left out.
    :param rename: New names for species and sequences, as a mapping or a file of two columns.
    :param threads: How many to use. By default, one for each core.
    :return: A `Scoring`, whose methods answer the questions.
    :raises InputError: If an argument or a file cannot be used, or the inputs do not belong
        together.
    """
    inputs = Inputs(
        alignment=alignment,
        relatives=relatives,
        genome=genome,
        regions=regions,
        tree=tree,
        target=target,
        informants=informants,
        evidence=evidence,
        rename=rename,
        threads=threads,
    )
    applied = Application.open(
        Model.load(model), inputs, allow_missing_evidence=allow_missing_evidence
    )
    return Scoring(applied.model, applied.genome, applied.parts, inputs)


def write_scores(scores: Iterable[Score], path: FilePath) -> None:
    """Write a table with a row for each transcript. Its `start` is 1-based, as in GFF.

    :param scores: What `Scoring.transcripts` gave.
    :param path: The file, or `"-"` for standard output.
    :raises InputError: If these are not scores, or the file cannot be written.
    """
    if not isinstance(scores, Iterable):
        raise checks.refuse("scores", "a list of scores", scores)
    rows = [_row(checks.instance("each score", each, Score), first_base=1) for each in scores]
    write_table(checks.file_path("path", path), _COLUMNS, rows)


def track_files(prefix: FilePath, suffix: str) -> dict[str, str]:
    return {name: f"{prefix}.{name}.{suffix}" for name in TRACKS}


def _row(score: Score, first_base: int) -> tuple:
    transcript = score.transcript
    return (
        transcript.name,
        transcript.sequence,
        transcript.start + first_base,
        transcript.end,
        transcript.strand,
        transcript.coding_length // 3,
        score.comparative,
        score.sequence,
        score.probability,
    )
