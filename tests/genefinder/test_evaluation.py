import pytest

import phylocrf
from phylocrf import Transcript
from phylocrf.genefinder.evaluation import Level
from tests.helpers import write

TRUE = Transcript("s", "+", ((100, 200), (300, 400), (500, 600)), gene="a")
NEXT = Transcript("s", "+", ((1000, 1100),), gene="b")


def gene(*exons, strand="+", name=""):
    return Transcript("s", strand, exons, gene=name)


def test_figures_of_a_small_case():
    isoform = gene((100, 200), (500, 600), name="a")
    made = [gene((100, 200), (500, 600)), gene((1000, 1050)), gene((1000, 1100), strand="-")]
    assert phylocrf.evaluate([TRUE, isoform, NEXT], made).to_dict() == {
        "base": {"sn": 62.5, "pr": 71.4, "f1": 66.7, "n": 400},
        "exon": {"sn": 50.0, "pr": 50.0, "f1": 50.0, "n": 4},
        "gene": {"sn": 50.0, "pr": 33.3, "f1": 40.0, "n": 2},
        "transcript": {"sn": 33.3, "pr": 33.3, "f1": 33.3, "n": 3},
    }


def test_genes_that_cross_a_regions_edge_are_left_out():
    accuracy = phylocrf.evaluate([TRUE, NEXT], [gene((150, 600)), NEXT], regions="s:400-2000")
    assert (accuracy.gene.wanted, accuracy.gene.f1) == (1, 100)


@pytest.mark.parametrize(
    ("made", "error"),
    [
        ([], "missed"),
        ([gene((130, 200), (300, 400), (500, 600))], "start only"),
        ([gene((320, 400), (500, 600))], "5' end"),
        ([gene((100, 200), (300, 420))], "3' end"),
        ([gene((100, 200), (500, 600))], "inner intron"),
        ([gene((310, 420))], "both ends"),
        ([gene((100, 220)), gene((480, 600))], "split"),
        ([TRUE, gene((700, 800))], "extra"),
    ],
)
def test_error_classes(made, error):
    assert +phylocrf.evaluate([TRUE, NEXT], [*made, NEXT]).errors == {error: 1}


def test_merged_genes():
    assert +phylocrf.evaluate([TRUE, NEXT], [gene((100, 200), (1000, 1100))]).errors == {
        "merged": 2
    }


def test_files_with_different_names_are_refused():
    with pytest.raises(phylocrf.InputError, match="share no sequence name"):
        phylocrf.evaluate([TRUE], [Transcript("other", "+", ((0, 9),))])


def test_isoforms_without_a_gene_id_are_one_gene():
    isoforms = [gene((100, 200), (500, 600)), gene((130, 200), (500, 600)), gene((300, 390))]
    assert phylocrf.evaluate(isoforms, isoforms[1:]).gene == Level(2, 2, 2, 2)


def test_a_gene_is_left_out_if_any_isoform_is_outside_the_regions():
    reference = [TRUE, gene((20, 50), name="a"), NEXT]
    assert phylocrf.evaluate(reference, [NEXT], regions="s:90-2000").gene.wanted == 1


GENOME = ">s\nCCATGAAATAACCCTTATTTCATCCCATGAAATGAC\n"
WITH_STOPS = [gene((2, 11)), gene((14, 23), strand="-"), gene((26, 35))]
WITHOUT_STOPS = [gene((2, 8)), gene((17, 23), strand="-"), gene((26, 32))]


def test_the_stop_codon_convention_does_not_matter():
    expected = phylocrf.evaluate(WITH_STOPS, WITH_STOPS[:2])
    assert expected.gene == Level(2, 3, 2, 2)
    assert phylocrf.evaluate(WITH_STOPS, WITHOUT_STOPS[:2]) == expected
    assert phylocrf.evaluate(WITHOUT_STOPS, WITH_STOPS[:2]) == expected


def test_one_short_gene_among_right_ones_is_wrong():
    mixed = [*WITH_STOPS[:2], WITHOUT_STOPS[2]]
    assert +phylocrf.evaluate(WITH_STOPS, mixed).errors == {"3' end": 1}


def test_a_genome_decides_for_each_transcript(tmp_path):
    genome = write(tmp_path, "genome", GENOME)
    mixed = [*WITH_STOPS[:2], WITHOUT_STOPS[2]]
    expected = phylocrf.evaluate(WITH_STOPS, WITH_STOPS)
    assert phylocrf.evaluate(WITHOUT_STOPS, mixed, genome=genome) == expected
    # In the mitochondria of yeast, TGA is no stop.
    assert phylocrf.evaluate(WITH_STOPS, mixed, genome=genome, genetic_code=3).gene.found == 2
    with pytest.raises(phylocrf.InputError, match="beyond its sequence"):
        phylocrf.evaluate([TRUE], mixed, genome=genome)


def test_a_prediction_with_rows_but_no_cds_is_refused(tmp_path):
    exons = write(tmp_path, "exons", "s\t.\texon\t101\t200\t.\t+\t.\tParent=t\n")
    with pytest.raises(phylocrf.InputError, match=r"prediction has no coding .*\(1 exon\)"):
        phylocrf.evaluate([TRUE], exons)
    no_genes = write(tmp_path, "empty", "##gff-version 3\n")
    assert phylocrf.evaluate([TRUE], no_genes).gene == Level(0, 1, 0, 0)


def test_records_and_repr():
    accuracy = phylocrf.evaluate([TRUE, NEXT], [NEXT])
    assert accuracy.records()[1] == {
        "level": "exon",
        "sensitivity": 25,
        "precision": 100,
        "f1": 40,
        "found": 1,
        "in_reference": 4,
        "right": 1,
        "predicted": 1,
    }
    assert repr(accuracy).splitlines()[3].split() == ["gene", "50.0", "100.0", "66.7", "2"]
