"""Annotations that are only a sample, posteriors, and models of another species."""

from dataclasses import replace

import numpy as np
import pytest
from Bio import SeqIO

import phylocrf
from phylocrf import InputError, Region
from phylocrf.data.alphabet import decode
from tests.helpers import QUICK, TEST_ALIGNMENT, write

RECIPE = QUICK.with_training(least_steps=100)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alone")
    tree = phylocrf.parse_tree("x;")
    return phylocrf.simulate("zymoseptoria", folder, tree=tree, length=600_000, sequences=2)


@pytest.fixture(scope="module")
def genes(made):
    return [gene for gene in phylocrf.read_annotation(made.truth["x"]) if gene.sequence == "seq1"]


@pytest.fixture(scope="module")
def from_all(made, genes):
    return phylocrf.train(genome=made.genomes["x"], annotation=genes, recipe=RECIPE)


def predict(model, made, **options):
    return phylocrf.predict(model, genome=made.genomes["x"], regions="seq2", **options)


def coding_bases_found(model, made):
    return phylocrf.evaluate(made.truth["x"], predict(model, made), regions="seq2").base.sensitivity


def test_a_complete_annotation_leaves_nothing_open(from_all):
    assert from_all.provenance["unannotated_left_open"] == 0


@pytest.mark.parametrize("sample", [slice(None, None, 4), slice(50)], ids=["scattered", "a region"])
def test_a_sample_of_the_genes_is_enough(made, genes, sample, caplog):
    caplog.set_level("INFO", "phylocrf")
    given = {"genome": made.genomes["x"], "annotation": genes[sample], "recipe": RECIPE}
    model = phylocrf.train(**given)
    count = model.provenance["unannotated_left_open"]
    assert count == pytest.approx(len(genes) - len(genes[sample]), rel=0.3)
    assert f"Left open: {count} unannotated stretches" in caplog.text
    assert coding_bases_found(model, made) > 70
    assert coding_bases_found(phylocrf.train(**given, complete_annotation=True), made) < 50


def overconfidence(genes, made):
    """The mean posterior of the predicted exons, less the share of them that are right."""
    truth = phylocrf.read_annotation(made.truth["x"])
    true = {(gene.sequence, gene.strand, exon) for gene in truth for exon in gene.exons}
    is_right = [(gene.sequence, gene.strand, exon) in true for gene in genes for exon in gene.exons]
    return np.mean([p for gene in genes for p in gene.exon_probabilities]) - np.mean(is_right)


def test_exons_are_right_as_often_as_their_posteriors_say(made, genes, from_all):
    assert abs(overconfidence(predict(from_all, made), made)) < 0.08

    # Counting every base three times over makes a model far too sure of itself.
    recipe = phylocrf.Recipe.load("phylo-hmm").with_feature("kmers", weight=3.0)
    model = phylocrf.train(genome=made.genomes["x"], annotation=genes, recipe=recipe)
    uncalibrated = replace(model, crf=replace(model.crf, inverse_temperature=1.0))
    assert overconfidence(predict(uncalibrated, made), made) > 0.15
    assert abs(overconfidence(predict(model, made), made)) < 0.08


def test_adding_a_source_from_a_few_genes_keeps_the_posteriors(made, from_all, tmp_path):
    rows = (
        f"{gene.sequence} {start + 1} {end} {1 + (gene.strand == '-')} 0 0 9 0 20\n"
        for gene in phylocrf.read_annotation(made.truth["x"])[::2]
        for start, end in gene.introns
    )
    evidence = {"junctions": write(tmp_path, "SJ.out.tab", "".join(rows))}
    model = phylocrf.train(
        genome=made.genomes["x"],
        annotation=made.truth["x"],
        regions="seq1:1-60000",
        evidence=evidence,
        start_from=from_all,
    )
    assert abs(overconfidence(predict(model, made, evidence=evidence), made)) < 0.08


def foreign_text(length):
    """Genes and spacers that are rich in A and T, and shun CG."""
    random = np.random.default_rng(0)
    codons = [
        "AAA",
        "GAA",
        "TTT",
        "ATT",
        "AAT",
        "GAT",
        "TCT",
        "TTA",
        "CAA",
        "TGG",
        "CCA",
        "GGT",
        "GCT",
        "ACT",
        "TAT",
        "AGA",
        "ATG",
        "CTT",
    ]
    parts = []
    while sum(map(len, parts)) < length:
        parts.append(f"ATG{''.join(random.choice(codons, 400))}TAA")
        parts.append("".join(random.choice(list("AATTCG"), 600)).replace("CG", "CA"))
    return "".join(parts)


def test_a_model_of_another_species_stops_unless_forced(run, tmp_path):
    genome = write(tmp_path, "foreign.fa", f">c\n{foreign_text(100_000)}\n")
    command = ("predict", "--model", "zymoseptoria", "--genome", genome, "-o", "genes.gff3")
    message = run(*command, status=1).stderr
    assert all(
        words in message for words in ("does not fit", "annotate", "train --from", "--force")
    )
    assert not (tmp_path / "genes.gff3").exists()
    phylocrf.predict("zymoseptoria", genome=genome, force=True)


def test_a_model_stops_where_it_misses_the_genes_although_the_composition_is_familiar(
    made, genes, tmp_path
):
    given = {"genome": made.genomes["x"], "recipe": RECIPE, "complete_annotation": True}
    blind = phylocrf.train(**given, annotation=genes[::8], force=True)
    sequence = {"seq1": str(next(SeqIO.parse(made.genomes["x"], "fasta")).seq)}
    dense = "TAACTAACTAA".join(gene.coding_sequence(sequence) for gene in genes[1::2])
    genome = write(tmp_path, "dense.fa", f">c\n{dense}\n")
    phylocrf.predict(blind, genome=genome)  # It is only a weak model.
    with pytest.raises(InputError, match="it misses"):
        phylocrf.predict(replace(blind, provenance={"genes_used": 5000}), genome=genome)


def test_a_model_never_stops_on_its_own_species(tmp_path):
    genome = phylocrf.open_alignment(TEST_ALIGNMENT)
    (part,) = genome.known_parts([Region("chr_10")])
    text = decode(genome.target(part))
    element = foreign_text(3000)
    inputs = {
        "whole": text,
        "tiny": text[:300],
        "unknown": "N" * 50_000,
        "satellite": "AATGG" * 20_000,
        "transposons": element * 60,
        "masked": text[:20_000] + foreign_text(100_000).lower(),
        "half foreign": text[:200_000] + foreign_text(60_000),
    }
    for name, sequence in inputs.items():
        phylocrf.predict("zymoseptoria", genome=write(tmp_path, name, f">c\n{sequence}\n"))
