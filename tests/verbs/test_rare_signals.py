"""A recipe's start codons and introns reach training, prediction, proteins and simulation."""

from dataclasses import replace

import pytest
from Bio import SeqIO

import phylocrf
from tests.helpers import QUICK, reverse_text, write

RECIPE = replace(QUICK, starts=("ATG", "CTG"), introns=("GT-AG", "GC-AG", "AT-AC"))
ALONE = phylocrf.parse_tree("x;")


def read_genome(path):
    return {record.id: str(record.seq) for record in SeqIO.parse(path, "fasta")}


def signals(genes, genome):
    """The start codons of the whole genes, and the ends of all the introns."""
    starts = [gene.coding_sequence(genome)[:3] for gene in genes if gene.has_start]
    introns = []
    for gene in genes:
        for start, end in gene.introns:
            text = genome[gene.sequence][start:end]
            text = text if gene.strand == "+" else reverse_text(text)
            introns.append(f"{text[:2]}-{text[-2:]}")
    return starts, introns


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """A genome in which every other gene starts with CTG and has AT-AC introns."""
    folder = tmp_path_factory.mktemp("rare")
    made = phylocrf.simulate("zymoseptoria", folder, tree=ALONE, length=200_000, sequences=2)
    genes = phylocrf.read_annotation(made.truth["x"])
    genome = {name: list(text) for name, text in read_genome(made.genomes["x"]).items()}
    for gene in genes[::2]:
        bases = genome[gene.sequence]
        is_plus = gene.strand == "+"
        bases[gene.start if is_plus else gene.end - 1] = "C" if is_plus else "G"
        for start, end in gene.introns:
            bases[start : start + 2] = "AT" if is_plus else "GT"
            bases[end - 2 : end] = "AC" if is_plus else "AT"
    fasta = "".join(f">{name}\n{''.join(bases)}\n" for name, bases in genome.items())
    return {"genome": write(folder, "rare.fa", fasta), "annotation": genes, "target": "x"}


@pytest.fixture(scope="module")
def model_file(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("rare") / "model"
    phylocrf.train(**data, regions="seq1", recipe=RECIPE).save(path)
    return path


def test_the_usual_grammar_sets_such_genes_aside(data, model_file):
    usual = phylocrf.train(**data, regions="seq1", recipe="phylo-hmm").provenance
    rare = phylocrf.load_model(model_file).provenance
    assert usual["genes_set_aside"]["no start codon"] > 20
    assert rare["genes_used"] == usual["genes_used"] + usual["genes_set_aside"]["no start codon"]


def test_such_genes_are_found_and_begin_with_methionine(data, model_file):
    found = phylocrf.predict(model_file, genome=data["genome"], regions="seq2")
    true = {(gene.sequence, gene.exons) for gene in data["annotation"]}
    genome = read_genome(data["genome"])
    starts, introns = signals([g for g in found if (g.sequence, g.exons) in true], genome)
    assert starts.count("CTG") > 3
    assert introns.count("AT-AC") > 3
    assert set(signals(found, genome)[1]) <= set(RECIPE.introns)
    assert {gene.protein[0] for gene in found if gene.has_start} == {"M"}


def test_such_genes_are_simulated(model_file, tmp_path):
    made = phylocrf.simulate(model_file, tmp_path, length=300_000)
    genes = phylocrf.read_annotation(made.truth["x"])
    starts, introns = signals(genes, read_genome(made.genomes["x"]))
    assert set(starts) == {"ATG", "CTG"}
    assert {"GT-AG", "AT-AC"} <= set(introns) <= set(RECIPE.introns)
    assert 0.25 < introns.count("AT-AC") / len(introns) < 0.75
