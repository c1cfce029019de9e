"""RNA-seq that a model was never trained with."""

import numpy as np
import pytest

import phylocrf
from phylocrf import InputError
from phylocrf.features.splice_junctions import SpliceJunctions
from tests.helpers import QUICK, structures, write


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    tree = phylocrf.parse_tree("x;")
    folder = tmp_path_factory.mktemp("insect")
    return phylocrf.simulate("drosophila", folder, tree=tree, length=1_000_000)


def junction_file(folder, genes, reads=20, name="junctions.tab"):
    rows = (
        f"{gene.sequence}\t{start + 1}\t{end}\t0\t1\t0\t{reads}\t0\t30\n"
        for gene in genes
        for start, end in gene.introns
    )
    return write(folder, name, "".join(rows))


def predict(made, **options):
    return phylocrf.predict("drosophila", genome=made.genomes["x"], **options)


def test_junctions_help_where_they_are_and_change_nothing_elsewhere(made, tmp_path):
    truth = phylocrf.read_annotation(made.truth["x"])
    expressed = junction_file(tmp_path, [gene for gene in truth if gene.end < 500_000])
    alone = predict(made)
    helped = predict(made, evidence={"rna": expressed})

    def f1(genes):
        return phylocrf.evaluate(truth, genes, regions="seq1:1-500000").exon.f1

    def beyond(genes):
        return structures(gene for gene in genes if gene.start > 600_000)

    assert f1(helped) > f1(alone) + 10
    assert beyond(helped) == beyond(alone)


def test_stray_junctions_do_not_gain_from_a_deeper_library(made, tmp_path):
    truth = phylocrf.read_annotation(made.truth["x"])
    false = [gene for gene in predict(made) if structures([gene])[0] not in structures(truth)]
    found = []
    for depth in (1, 50):
        true_file = junction_file(tmp_path, truth, 6000 * depth, "true.tab")
        stray_file = junction_file(tmp_path, false, 16 * depth, "stray.tab")
        found.append(predict(made, evidence={"rna": [true_file, stray_file]}))
    assert found[0] == found[1]


def test_files_under_one_name_add_up(made, tmp_path, run):
    truth = phylocrf.read_annotation(made.truth["x"])
    half = junction_file(tmp_path, truth, reads=1)
    given = [
        "--genome",
        made.genomes["x"],
        "--evidence",
        f"rna={half}",
        "--evidence",
        f"rna={half}",
    ]
    run("predict", "--model", "drosophila", *given, "-o", "genes.gff3")
    whole = predict(made, evidence={"rna": junction_file(tmp_path, truth, 2, "whole.tab")})
    assert structures(phylocrf.read_annotation(tmp_path / "genes.gff3")) == structures(whole)
    assert structures(whole) != structures(predict(made, evidence={"rna": half}))


def test_annotate_learns_from_junctions_and_its_model_reads_them(made, tmp_path):
    truth = phylocrf.read_annotation(made.truth["x"])
    given = {"genome": made.genomes["x"], "evidence": {"rna": junction_file(tmp_path, truth)}}
    recipe = QUICK.with_training(least_steps=10)
    genes, model = phylocrf.annotate(**given, start_from="none", recipe=recipe)
    assert phylocrf.evaluate(truth, genes).exon.f1 > 85
    model.save(tmp_path / "model")
    assert structures(phylocrf.predict(tmp_path / "model", **given)) == structures(genes)


def test_only_junctions_need_no_training(made, tmp_path):
    with pytest.raises(InputError, match="no splice junctions"):
        predict(made, evidence={"rna": write(tmp_path, "r.bed", "seq1\t5\t50\tpeak\n")})


@pytest.mark.parametrize("count", [0, 1, 30])
def test_the_strongest_overlapping_junction(count):
    random = np.random.default_rng(count)
    start, length, reads = random.integers(1, [[100], [20], [50]], size=(3, count))
    first, span = random.integers(1, [[130], [9]], size=(2, 200))
    expected = [
        reads[(start < left + size) & (start + length > left)].max(initial=0)
        for left, size in zip(first, span, strict=True)
    ]
    junctions = SpliceJunctions(start, start + length, reads.astype(float))
    assert junctions.strongest(first, first + span).tolist() == expected
