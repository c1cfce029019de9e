import pytest

import phylocrf
from phylocrf import Transcript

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
