"""UTRs: their scores against a slow twin, and learning where they end."""

from dataclasses import replace

import numpy as np
import pytest

import phylocrf
from phylocrf import Region, Transcript
from phylocrf.data.evidence import NO_FRAME, TRANSCRIBED, Evidence, EvidenceTrack
from phylocrf.data.intervals import Intervals
from phylocrf.genefinder.training.corpus import Corpus
from phylocrf.genefinder.utrs.batches import make_batches
from phylocrf.genefinder.utrs.codes import OFFSETS
from phylocrf.genefinder.utrs.model import UtrModel, UtrTables, general_utr_model
from phylocrf.genefinder.utrs.placing import with_utrs
from phylocrf.genefinder.utrs.training import learn_utrs, loss_of, make_example
from phylocrf.parallel import Workers
from phylocrf.sources.inputs import Inputs
from tests.features.inputs import GRAMMAR
from tests.helpers import differences, reverse_text, write

NOTHING = UtrModel((UtrTables.zeros(), UtrTables.zeros()))


def made_up(folder, count=120):
    """Transcripts begin after one motif and end after another. Every other one has a 5' intron."""
    random = np.random.default_rng(0)

    def bases(least, most=0):
        return "".join(random.choice(list("ACGT"), random.integers(least, max(most, least + 1))))

    text = bases(50)
    genes = []
    junctions = ""
    for number in range(count):
        parts = [bases(500) + "CCCCCGGGGGCCCCC", bases(40, 400)]
        parts += ["GT" + bases(200) + "AG", bases(20)] if number % 2 else ["", ""]
        parts += ["ATG" + "GCT" * 40 + "TAA", bases(60, 900) + "AATAAAAATAAA", bases(500)]
        edges = np.cumsum([len(part) for part in parts]).tolist()
        gene = Transcript("s", "+", [edges[3:5]], name=f"t{number}", gene=f"g{number}")
        gene = gene.with_utrs([(edges[0], edges[1]), (edges[2], edges[5])])
        locus = "".join(parts)
        if number % 3 == 0:
            gene = gene.mirrored(len(locus))
            locus = reverse_text(locus)
        genes.append(gene.shifted(len(text)))
        text += locus
        exons = genes[-1].whole_exons
        if len(exons) > 1:
            junctions += f"s\t{exons[0][1] + 1}\t{exons[1][0]}\t0\t1\t0\t20\t0\t30\n"
    evidence = {"rna": write(folder, "junctions.tab", junctions)}
    inputs = Inputs(genome=write(folder, "g.fa", f">s\n{text}\n"), evidence=evidence)
    return inputs.open_genome(["x"]), genes, text


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return made_up(tmp_path_factory.mktemp("utrs"))


def place(model, genome, genes, parts=None):
    bare = [replace(gene, utrs=()) for gene in genes]
    return list(with_utrs(bare, model, GRAMMAR, genome, parts or genome.known_parts(), Workers(1)))


def learn(genome, genes):
    corpus = Corpus.gather(genome, genes, None, GRAMMAR)
    return learn_utrs([corpus], NOTHING, Workers(1))


@pytest.fixture(scope="module")
def example(made):
    genome, genes, _ = made
    parts = Intervals((part, part) for part in genome.known_parts())
    (batch,) = make_batches(genes[:6], genes, parts)
    flanks, _ = next(batch.flanks(genome, GRAMMAR))
    return make_example(flanks)


def random_tables():
    random = np.random.default_rng(1)
    return UtrTables(*(random.normal(0, 0.05, table.shape) for table in UtrTables.zeros()))


def test_scores_are_sums_of_the_tables_cells(example):
    tables = random_tables()
    choices = example.choices
    cells = tables.measures.ravel()
    expected = [
        cells[choices.of_ends[:, end]].sum()
        + cells[choices.of_splicings[:, choices.splicing[end]]].sum()
        + sum(tables.kmers[choices.kmers[first + step], step].sum() for step in range(OFFSETS))
        for end, first in enumerate(choices.first_step)
    ]
    assert choices.splicing.max() >= 4
    np.testing.assert_allclose(tables.scores(choices), expected, atol=1e-5)


def test_the_gradient(example):
    tables = random_tables()
    _, gradient = loss_of(tables, example)
    for table, slopes in zip(tables, gradient, strict=True):
        largest = np.unravel_index(np.abs(slopes).argsort(axis=None)[-8:], table.shape)
        cells = list(zip(*largest, strict=True))
        found = differences(lambda: loss_of(tables, example)[0], table, cells, step=1e-2)
        np.testing.assert_allclose(slopes[largest], found[largest], rtol=5e-3)


def test_ends_and_introns_are_learnt_and_genes_without_utrs_teach_nothing(made):
    genome, genes, text = made
    known = genes[:80] + [replace(gene, utrs=()) for gene in genes[80:100]]
    model = learn(genome, known)
    placed = place(model, genome, genes)[100:]
    accuracy = phylocrf.evaluate(genes[100:], placed).utrs
    assert min(accuracy.five_prime, accuracy.three_prime, accuracy.intron_f1) >= 90
    for gene in placed:
        spliced = "".join(text[start:end] for start, end in gene.whole_exons)
        assert gene.mrna == (spliced if gene.strand == "+" else reverse_text(spliced))
    assert learn(genome, known[80:]) is None


def test_the_general_weights_read_junctions(made):
    genome, genes, _ = made
    model = general_utr_model()
    assert phylocrf.evaluate(genes, place(model, genome, genes)).utrs.intron_f1 > 70
    assert phylocrf.evaluate(genes, place(model, genome.alone, genes)).utrs.intron_f1 == 0


def test_the_general_weights_read_coverage_at_any_depth(made):
    genome, genes, _ = made
    unspliced = genes[::2]
    accuracies = []
    for depth in (0, 1, 16):
        rows = [(*gene.extent[1:], 0, TRANSCRIBED, NO_FRAME, depth) for gene in unspliced]
        covered = replace(genome, evidence={"rna": {"s": EvidenceTrack(Evidence.from_rows(rows))}})
        utrs = phylocrf.evaluate(genes, place(general_utr_model(), covered, unspliced)).utrs
        accuracies.append([utrs.five_prime, utrs.three_prime])
    without, *with_reads = np.array(accuracies)
    assert (with_reads > without + 25).all()


def test_a_utr_stops_at_gaps_genes_and_ends_and_a_partial_gene_has_none_there(tmp_path):
    gene = "ATG" + "GCT" * 20 + "TAA"
    text = "C" * 25 + gene + "C" * 35 + gene + "C" * 45 + "N" + "C" * 500 + gene + "C" * 500
    genome = Inputs(genome=write(tmp_path, "g.fa", f">s\n{text}\n")).open_genome(["x"])
    starts = [25, 126, 738]
    genes = [Transcript("s", "+", [(at, at + 66)], has_stop=at < 700) for at in starts]
    longest = UtrTables.zeros()
    longest.measures[0] = 30 * np.arange(longest.measures.shape[1])
    first, second, third = place(
        UtrModel((longest, longest)), genome, genes, [Region("s", 0, 1304)]
    )
    assert first.utrs == ((5, 25), (91, 121))
    assert second.utrs == ((96, 126), (192, 232))
    assert third.five_prime_utr[0][0] > 237
    assert third.three_prime_utr == ()


def test_accuracy_of_utrs_and_transcripts():
    coding = Transcript("s", "-", [(1000, 1300)], gene="g")
    reference = [
        coding.with_utrs([(900, 1400), (1500, 1600)]),
        coding.with_utrs([(500, 1350)]),
        Transcript("s", "-", [(1000, 1200)], gene="g"),
        Transcript("s", "+", [(3000, 3300)], gene="h").with_utrs([(2900, 3400)]),
    ]
    predicted = [
        coding.with_utrs([(550, 1400), (1500, 1651)]),
        reference[3].with_utrs([(2000, 2100), (2800, 3400)]),
    ]
    figures = phylocrf.evaluate(reference, predicted).to_dict()
    assert figures["utrs"] == {"five_prime": 0, "three_prime": 100, "intron_f1": 66.7, "n": 2}
    assert figures["transcript"] == {"sn": 66.7, "pr": 100, "f1": 80, "n": 3}
    assert phylocrf.evaluate(reference, [coding]).utrs is None
