"""Genes from a genome alone: the bundled models, and self-training."""

import numpy as np
import pytest
from Bio import SeqIO

import phylocrf
from phylocrf import InputError, TrainingError
from tests.helpers import QUICK, ROOT, TEST_ALIGNMENT, structures, write

FEW_STEPS = QUICK.with_training(least_steps=5)
FUNGUS = ROOT / "genomes/Ztritici.fa.gz"


@pytest.fixture(scope="module")
def insect(tmp_path_factory):
    folder = tmp_path_factory.mktemp("insect")
    return phylocrf.simulate("drosophila", folder, tree=phylocrf.parse_tree("x;"), length=1_200_000)


@pytest.fixture(scope="module")
def insect_text(insect):
    return str(next(SeqIO.parse(insect.genomes["x"], "fasta")).seq)


def exon_f1(genes, made):
    return phylocrf.evaluate(made.truth["x"], genes).exon.f1


def test_a_genome_teaches_a_calibrated_model_that_can_be_kept(insect, tmp_path):
    genes, model = phylocrf.annotate(genome=insect.genomes["x"], start_from="none")
    accuracy = phylocrf.evaluate(insect.truth["x"], genes)
    assert accuracy.exon.f1 > 65
    posterior = np.mean([p for gene in genes for p in gene.exon_probabilities])
    assert posterior == pytest.approx(accuracy.exon.precision / 100, abs=0.12)
    model.save(tmp_path / "model")
    again = phylocrf.predict(tmp_path / "model", genome=insect.genomes["x"])
    assert structures(again) == structures(genes)


def test_a_model_of_another_species_is_adapted(insect):
    genome = insect.genomes["x"]
    genes, model = phylocrf.annotate(genome=genome, start_from="saccharomyces")
    assert model.provenance["self_trained"]
    assert exon_f1(phylocrf.predict("saccharomyces", genome=genome, force=True), insect) < 30
    assert exon_f1(genes, insect) > 65


@pytest.mark.parametrize("regions", [None, "chr_10_400802:1-30000"], ids=["whole", "too small"])
def test_the_model_that_fits_is_chosen_and_left_as_it_is(regions, caplog):
    caplog.set_level("INFO", "phylocrf")
    genes, _ = phylocrf.annotate(genome=FUNGUS, regions=regions)
    assert "Starting from the model zymoseptoria" in caplog.text
    assert genes == phylocrf.predict("zymoseptoria", genome=FUNGUS, regions=regions)


def test_an_alignment_of_a_model_s_own_species_is_read_on_its_tree():
    given = {"alignment": TEST_ALIGNMENT, "regions": "chr_10:400001-450000"}
    genes, _ = phylocrf.annotate(**given, start_from="zymoseptoria")
    assert genes == phylocrf.predict("zymoseptoria", **given)


def test_a_model_that_fits_takes_on_evidence_or_another_recipe(tmp_path):
    phylocrf.predict("zymoseptoria", genome=FUNGUS).write(tmp_path / "other.gff3")
    given = {"genome": FUNGUS, "start_from": "zymoseptoria", "regions": "chr_10_400802:1-150000"}
    _, model = phylocrf.annotate(**given, evidence={"other": tmp_path / "other.gff3"})
    assert model.evidence == ["other"]
    _, model = phylocrf.annotate(**given, recipe=FEW_STEPS.with_decoder("chain"))
    assert model.recipe.decoder == "chain"


def test_relatives_need_no_tree(tmp_path):
    tree = phylocrf.parse_tree("((x:.1,y:.1):.1,z:.2,w:.3);")
    made = phylocrf.simulate("zymoseptoria", tmp_path, tree=tree, length=300_000)
    genes, model = phylocrf.annotate(alignment=made.alignment, start_from="none", recipe=FEW_STEPS)
    assert set(model.tree.leaves) == set("wxyz")
    assert exon_f1(genes, made) > 50


def test_frames_may_run_into_the_ends_of_contigs(insect_text, tmp_path):
    # The frame is still open at the end, where another frame has a stop codon.
    fasta = f">whole\n{insect_text[:800_000]}\n>cut\nATG{'GCC' * 900}CTAA\n"
    genes, _ = phylocrf.annotate(
        genome=write(tmp_path, "g.fa", fasta),
        alignment=write(tmp_path, "a.maf", "a\ns x.cut 0 3 + 2707 ATG\ns y.c 0 3 + 3 ATG\n"),
        start_from="none",
        recipe="self-training",
    )
    assert len(genes) > 30


def test_random_sequence_gives_a_cause_and_no_file(run, tmp_path):
    text = "".join(np.random.default_rng(0).choice(list("ACGT"), 300_000))
    genome = write(tmp_path, "g.fa", f">s\n{text}\n")
    done = run("annotate", "--genome", genome, "-o", "genes.gff3", status=1)
    assert "long open reading frames" in done.stderr
    assert not (tmp_path / "genes.gff3").exists()


def test_repeats_that_have_no_stop_codons_are_not_taken_for_genes(tmp_path):
    random = np.random.default_rng(0)

    def letters(alphabet, length):
        return "".join(random.choice(list(alphabet), length))

    parts = [f"{letters('ACGT', 2000)}GTAATG{letters('ACG', 900)}GTAATG" for _ in range(100)]
    genome = write(tmp_path, "g.fa", f">s\n{''.join(parts)}\n")
    with pytest.raises(TrainingError, match="read backwards"):
        phylocrf.annotate(genome=genome, start_from="none", recipe=FEW_STEPS)


def test_a_model_of_another_genetic_code_is_no_start():
    with pytest.raises(InputError, match="another genetic code"):
        phylocrf.annotate(genome=FUNGUS, start_from="zymoseptoria", genetic_code=6)


def test_the_bundled_models_are_listed_with_their_accuracy(run):
    rows = run("models").stdout.splitlines()[1:]
    names = ["arabidopsis", "drosophila", "human", "saccharomyces", "zymoseptoria"]
    assert [row.split()[0] for row in rows] == names
    for row, model in zip(rows, phylocrf.bundled_models().values(), strict=True):
        assert str(model.provenance["gene_f1"]) in row.split()


@pytest.mark.parametrize("name", ["arabidopsis", "drosophila", "human", "saccharomyces"])
def test_every_bundled_model_gains_from_any_relatives(name):
    given = {"alignment": TEST_ALIGNMENT, "regions": "chr_10:400001-550000", "force": True}
    native = phylocrf.predict("zymoseptoria", **given)
    informed = phylocrf.predict(name, **given)
    alone = phylocrf.predict(name, **given, informants="none")
    assert phylocrf.evaluate(native, informed).exon.f1 > phylocrf.evaluate(native, alone).exon.f1
