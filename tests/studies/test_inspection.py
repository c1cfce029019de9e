import pytest

import phylocrf
from tests.helpers import write
from tests.io.evidence_forms import FORMS

QUARTER = "##maf\na\ns hg.c 0 10 + 40 ACGTACGTAC\ns mm.c 0 8 + 8 ACGTACGA--\n"


def coverages(inspection):
    lines = inspection.files[0].lines
    assert lines[-3].split()[:3] == ["species", "coverage", "identity"]
    return [line.split() for line in lines[-2:]]


def test_coverage_is_of_the_whole_target(tmp_path):
    alignment = write(tmp_path, "pair.maf", QUARTER)
    alone = coverages(phylocrf.inspect(alignment))
    assert alone == [["hg", "25.0%", "100.0%"], ["mm", "20.0%", "87.5%"]]
    genome = write(tmp_path, "hg.fa", f">c\n{'ACGT' * 10}\n>d\n{'ACGT' * 10}\n")
    assert coverages(phylocrf.inspect(alignment, genome=genome))[1] == ["mm", "10.0%", "87.5%"]


@pytest.mark.parametrize(
    ("form", "kind", "words"),
    [
        ("regtools", "evidence", "1 junctions"),
        ("reads that are all spliced", "evidence", "aligned reads"),
        ("ProtHint", "evidence", "4 hints"),
        ("miniprot, with a frameshift", "evidence", "protein alignments"),
        ("blastx", "evidence", "protein hits"),
        ("BED genes", "annotation", "1 coding genes"),
        ("refFlat", "annotation", "1 coding genes"),
    ],
)
def test_only_genes_are_called_genes(tmp_path, form, kind, words):
    (description,) = phylocrf.inspect(write(tmp_path, "file", FORMS[form].written())).files
    assert description.kind == kind
    assert words in description.lines[0]


def test_names_that_differ_in_spelling_are_a_conflict(tmp_path):
    genome = write(tmp_path, "g.fa", ">c\nACGT\n>chr_2\nACGT\n")
    regions = write(tmp_path, "r.bed", "c 0 2\nChr2 0 2\n")
    (conflict,) = phylocrf.inspect([regions, genome]).conflicts
    assert "Chr2 for chr_2" in conflict
    assert not phylocrf.inspect([regions, genome], rename={"Chr2": "chr_2"}).conflicts
