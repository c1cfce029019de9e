"""What a model makes of given transcripts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from phylocrf.crf.semimarkov import Inference
from phylocrf.data.candidates import NOT_FOUND, Candidates
from phylocrf.data.gene import Transcript
from phylocrf.data.intervals import Intervals
from phylocrf.data.region import Region
from phylocrf.data.window import SPACER
from phylocrf.features.base import INFORMANTS
from phylocrf.features.view import View
from phylocrf.genefinder.gene_crf import GeneCRF
from phylocrf.genefinder.model import Model
from phylocrf.genefinder.orf_graph import junctions_of_sites
from phylocrf.genefinder.parses import Parse, paint_genes, read_gene
from phylocrf.genefinder.prediction.paths import gene_probability
from phylocrf.io.genome import Genome
from phylocrf.learning.recipe import FIRST_PASS
from phylocrf.learning.scorer import Scorer
from phylocrf.parallel import Workers

_BATCH = 250_000  # transcripts that start within so many bases are scored together


class Score(NamedTuple):
    """What a model makes of one transcript.

    :param transcript: As it was given.
    :param comparative: The log odds of coding against intergenic, from the informants' features.
    :param sequence: The same from the target's own features, and any evidence.
    :param probability: The posterior of exactly this gene.
    :param exon_probabilities: That of each exon, from left to right.
    :param intron_probabilities: That of each intron.
    """

    transcript: Transcript
    comparative: float
    sequence: float
    probability: float
    exon_probabilities: tuple[float, ...]
    intron_probabilities: tuple[float, ...]


class _Batch(NamedTuple):
    region: Region
    transcripts: list[Transcript]


def score_transcripts(
    model: Model,
    genome: Genome,
    parts: Sequence[Region],
    transcripts: Sequence[Transcript],
    workers: Workers,
) -> Iterator[Score]:
    """Score those that lie wholly in one of the parts."""
    index = Intervals((part, part) for part in parts)
    neighbours = defaultdict(list)
    for transcript in transcripts:
        for part in index.overlapping(transcript.region):
            if part.contains(transcript.region):
                neighbours[part, transcript.start // _BATCH].append(transcript)
    batches = []
    for (part, _), group in neighbours.items():
        start = min(transcript.start for transcript in group) - model.context
        end = max(transcript.end for transcript in group) + model.context
        batches.append(_Batch(part.clip(start, end), group))
    genome = genome.laid_out_as(model.setting.species)
    for scores in workers.map(_score_batch, batches, model.crf, genome):
        yield from scores


def _score_batch(crf: GeneCRF, genome: Genome, batch: _Batch) -> list[Score]:
    window = genome.joined_window([batch.region])
    parses = []
    known_sites: dict[str, list] = {"+": [], "-": []}
    for transcript in batch.transcripts:
        gene = transcript.shifted(SPACER - batch.region.start)
        gene = gene.with_stop_codon(window.target, crf.grammar.code)
        parses.append(read_gene(gene, window.target, crf.grammar).parse)
        known_sites[gene.strand] += parses[-1].sites(len(window))
    known = [np.array(sites, int).reshape(-1, 3) for sites in known_sites.values()]

    first_pass = crf.first_pass
    views = first_pass.views(window, known)
    prepared = first_pass.scorer.prepare(views)
    potentials = first_pass.potentials(prepared)
    inference = first_pass.decoder(views).infer(potentials)
    informed = first_pass.scorer.only(_reading_informants(first_pass.scorer))
    from_informants = informed.potentials(informed.expand(crf.weights), prepared).content
    on_tree = np.zeros(len(parses))
    factor = crf.inverse_temperature
    if crf.shortlist:
        on_tree = factor * _second_pass_scores(crf, views, parses)
        factor *= float(crf.weights[FIRST_PASS]["weight"][0])
        views = crf.shortlist.views(views, inference, known, crf.scorer.setting.tree)
        inference = crf.infer_untempered(views)
    inference = inference.sharpened(crf.inverse_temperature)
    junctions = junctions_of_sites(inference.decoder.lattice.site)

    scores = []
    for transcript, parse, second in zip(batch.transcripts, parses, on_tree.tolist(), strict=True):
        cells = _coding_cells(crf, parse)
        total = float(potentials.content[cells].sum(dtype=float)) * factor
        comparative = float(from_informants[cells].sum(dtype=float)) * factor
        steps = _junctions_of(parse, views, junctions)
        segments = _segment_probabilities(inference, steps)
        score = Score(
            transcript=transcript,
            comparative=comparative + second,
            sequence=total - comparative,
            probability=gene_probability(
                inference.run_probability(steps), segments[::2], crf.exon_dependence
            ),
            exon_probabilities=segments[::2],
            intron_probabilities=segments[1::2],
        )
        scores.append(score)
    return scores


def _reading_informants(scorer: Scorer) -> list[str]:
    return [name for name, feature in scorer.features.items() if feature.source == INFORMANTS]


def _second_pass_scores(crf: GeneCRF, views: Sequence[View], parses: Sequence[Parse]) -> np.ndarray:
    """What the informants say of each gene's signals and exons, even if the grammar forbids it."""
    scorer = crf.last_scorer.only(_reading_informants(crf.last_scorer))
    tables = {name: crf.tables[name] for name in scorer.features}
    scores = np.zeros(len(parses))
    for view, strand in zip(views, "+-", strict=True):
        numbers = [n for n, parse in enumerate(parses) if parse.gene.strand == strand]
        if not numbers:
            continue
        sites = [parses[number].sites(len(view)) for number in numbers]
        gene_of_site = np.repeat(numbers, [len(of_gene) for of_gene in sites])
        candidates, order = Candidates.of_exons(crf.grammar, np.concatenate(sites))
        potentials = scorer.potentials(tables, scorer.prepare([view.with_candidates(candidates)]))
        np.add.at(scores, gene_of_site[order], potentials.boundary)
        np.add.at(scores, gene_of_site[::2], potentials.segment[: len(candidates.exons)])
    return scores


def _coding_cells(crf: GeneCRF, parse: Parse) -> tuple[np.ndarray, np.ndarray]:
    """The class and the position of each coding base."""
    gene = parse.gene
    classes = np.zeros(gene.region.length, np.int8)
    paint_genes(classes, [parse.shifted(-gene.start)], crf.layout)
    positions = np.concatenate([np.arange(*exon) for exon in gene.exons])
    return classes[positions - gene.start], positions


def _junctions_of(parse: Parse, views: Sequence[View], junctions: np.ndarray) -> list[np.ndarray]:
    """For each site from left to right, its junction, or nothing if it is no candidate."""
    plus, minus = views
    is_minus = parse.gene.strand == "-"
    sites = np.transpose(parse.sites(len(plus)))
    numbers = minus.candidates.find(*sites)[::-1] if is_minus else plus.candidates.find(*sites)
    first = len(plus.candidates) if is_minus else 0
    return [junctions[[] if number == NOT_FOUND else [first + number]] for number in numbers]


def _segment_probabilities(inference: Inference, steps: Sequence[np.ndarray]) -> tuple[float, ...]:
    return tuple(inference.run_probability(steps[n : n + 2]) for n in range(len(steps) - 1))
