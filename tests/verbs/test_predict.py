import gzip
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import phylocrf
from phylocrf import InputError, Region
from phylocrf.data.alphabet import decode
from phylocrf.io.fasta import Fasta
from tests.helpers import (
    QUICK,
    TARGET,
    TEST_ALIGNMENT,
    TEST_GENES,
    flip_row,
    maf_blocks,
    maf_text,
    structures,
    write,
)


@pytest.fixture(scope="module")
def genes(model):
    return phylocrf.predict(model, alignment=TEST_ALIGNMENT)


@pytest.fixture(scope="module")
def blocks():
    return maf_blocks(gzip.decompress(TEST_ALIGNMENT.read_bytes()).decode())


def assert_same(found, expected):
    assert structures(found) == structures(expected)
    np.testing.assert_allclose(
        [g.probability for g in found], [g.probability for g in expected], atol=1e-3
    )


def test_the_example_is_found(genes):
    assert phylocrf.evaluate(TEST_GENES, genes).base.f1 > 80
    assert all(
        0 <= gene.probability <= min(gene.exon_probabilities) + 1e-9 <= 1.001 for gene in genes
    )
    assert all(
        "*" not in gene.protein and gene.protein[0] == "M" for gene in genes if gene.has_start
    )


def test_the_bundled_model_with_and_without_informants():
    for informants in (None, "none", "Spasserinii_P63"):
        found = phylocrf.predict("zymoseptoria", alignment=TEST_ALIGNMENT, informants=informants)
        assert phylocrf.evaluate(TEST_GENES, found).base.f1 > 85


def test_a_reverse_complemented_input_gives_the_mirrored_genes(model, genes, blocks, tmp_path):
    # The same columns, with the target's coordinates counted from its other end.
    mirrored = [[[*rows[0][:3], "-", *rows[0][4:]], *rows[1:]] for rows in blocks]
    found = phylocrf.predict(model, alignment=write(tmp_path, "mirrored.maf", maf_text(mirrored)))
    assert_same([gene.mirrored(genes.lengths["chr_10"]) for gene in found[::-1]], genes)


def test_several_unsorted_files_give_the_same_genes(model, genes, blocks, tmp_path):
    halves = blocks[::-2], [[flip_row(row) for row in rows[::-1]] for rows in blocks[-2::-2]]
    paths = [write(tmp_path, f"{n}.maf", maf_text(half)) for n, half in enumerate(halves)]
    assert phylocrf.predict(model, alignment=paths) == genes


@pytest.mark.parametrize("window", [1000, 30_000, 10**6])
def test_genes_do_not_depend_on_the_window(model, genes, window):
    assert_same(phylocrf.predict(model, alignment=TEST_ALIGNMENT, window=window), genes)


def test_threads_change_nothing(model, genes):
    with ThreadPoolExecutor(2) as pool:
        runs = pool.map(
            lambda threads: phylocrf.predict(model, alignment=TEST_ALIGNMENT, threads=threads),
            (1, 3),
        )
    assert list(runs) == [genes, genes]


def test_a_gene_longer_than_any_window_is_not_lost(model, genes, tmp_path):
    genome = phylocrf.open_alignment(TEST_ALIGNMENT)
    gene = max(
        (gene for gene in genes if gene.strand == "+" and len(gene.exons) == 1),
        key=lambda gene: gene.coding_length,
    )
    text = decode(genome["chr_10", gene.start - 500 : gene.end + 500].target)
    long = text[:503] + text[503:-503] * (60_000 // gene.coding_length) + text[-503:]
    found = phylocrf.predict(model, genome=write(tmp_path, "long.fa", f">s\n{long}"), window=5000)
    assert max(gene.coding_length for gene in found) > 50_000


def test_contigs_do_not_see_each_other_and_may_cut_genes(model, tmp_path):
    text = decode(phylocrf.open_alignment(TEST_ALIGNMENT)["chr_10", 420_000:450_000].target)
    records = [f">c{n}\n{text[n * 1500 :][:1500]}\n" for n in range(20)]
    together = phylocrf.predict(model, genome=write(tmp_path, "all.fa", "".join(records)))
    alone = [
        gene
        for record in records
        for gene in phylocrf.predict(model, genome=write(tmp_path, "one.fa", record))
    ]
    assert_same(together, alone)
    assert {(gene.has_start, gene.has_stop) for gene in together} >= {(True, False), (False, True)}
    gapped = phylocrf.predict(
        model,
        genome=write(
            tmp_path, "gap.fa", f">s\n{text[:5000]}{'N' * 50}{text[5000:]}\n>empty\n>n\nNNNN"
        ),
    )
    assert not any(start < 5025 < end for gene in gapped for start, end in gene.exons)


def test_every_genome_is_annotated_in_its_own_coordinates(simulated, simulated_inputs):
    model = phylocrf.train(**simulated_inputs, annotation=simulated.truth[TARGET], recipe=QUICK)
    other = "Zardabiliae_111"
    found = dict(
        phylocrf.predict_all(
            model, alignment=simulated.alignment, genomes={other: simulated.genomes[other]}
        )
    )
    assert found.keys() == simulated.truth.keys()
    assert found[other].lengths == Fasta(simulated.genomes[other]).lengths
    assert found[other] == phylocrf.predict(model, alignment=simulated.alignment, target=other)
    ours, theirs = (
        phylocrf.evaluate(simulated.truth[name], found[name]).exon.f1 for name in (TARGET, other)
    )
    assert theirs > ours - 10 > 30


def test_an_alignment_without_the_trees_informants_is_refused(model, tmp_path):
    path = write(tmp_path, "a.maf", f"a\ns {TARGET}.c 0 4 + 4 ACGT\ns mouse.c 0 4 + 4 ACGT\n")
    with pytest.raises(InputError, match=r"none of the informants .* which has mouse"):
        phylocrf.predict(model, alignment=path, tree=model.tree)
    assert phylocrf.predict(model, alignment=path) == []


def test_scores_of_given_transcripts(model, genes):
    scoring = phylocrf.score(model, alignment=TEST_ALIGNMENT)
    whole = [gene for gene in genes if gene.has_start and gene.has_stop]
    scores = scoring.transcripts(whole)
    np.testing.assert_allclose(
        [s.probability for s in scores], [g.probability for g in whole], atol=0.01
    )
    spliced = next(s for s in scores if len(s.transcript.exons) > 2)
    np.testing.assert_allclose(
        spliced.exon_probabilities, spliced.transcript.exon_probabilities, atol=0.01
    )
    assert min(spliced.intron_probabilities) >= spliced.probability > 0
    wrong = scoring.transcripts([gene.shifted(1) for gene in whole])
    assert max(s.probability for s in wrong) == 0
    assert (
        np.mean([a.comparative > b.comparative for a, b in zip(scores, wrong, strict=True)]) > 0.8
    )


def test_posterior_tracks_tile_the_regions():
    genes = phylocrf.predict("zymoseptoria", alignment=TEST_ALIGNMENT)
    scoring = phylocrf.score("zymoseptoria", alignment=TEST_ALIGNMENT)
    pieces = list(scoring.posteriors())
    assert len(pieces) > 1
    assert [Region("chr_10", pieces[0][0].start, pieces[-1][0].end)] == scoring.parts
    coding = np.concatenate([tracks["coding_minus"] for _, tracks in pieces])
    assert len(coding) == scoring.parts[0].length
    for gene in (gene.shifted(-scoring.parts[0].start) for gene in genes if gene.strand == "-"):
        assert coding[slice(*gene.exons[0])].min() >= gene.exon_probabilities[0] - 1e-4
