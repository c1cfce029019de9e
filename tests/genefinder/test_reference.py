import pytest

from phylocrf import Region, Transcript
from phylocrf.data.alphabet import encode, reverse_complement
from phylocrf.genefinder.training.reference import Reference
from tests.genefinder.grammars import usual

INTRON = "GT" + "C" * 30 + "AG"


def sort_out(text, *transcripts, strand="+"):
    reference = Reference(usual())
    bases = encode(text)
    if strand == "-":
        bases, transcripts = reverse_complement(bases), [t.mirrored(len(text)) for t in transcripts]
    reference.add(Region("s", 0, len(text)), bases, transcripts)
    return reference


@pytest.mark.parametrize("strand", "+-")
@pytest.mark.parametrize(
    ("text", "exons", "reason"),
    [
        ("CTGCCCTAA", [(0, 9)], "no start codon"),
        ("ATGCCCCCC", [(0, 9)], "no stop codon"),
        ("ATGCCTAA", [(0, 8)], "a length that is no multiple of 3"),
        ("ATGTAGTAA", [(0, 9)], "an in-frame stop codon"),
        ("ATGCNCTAA", [(0, 9)], "unknown bases"),
        (
            "ATGC" + INTRON.replace("GT", "AT") + "CCTAA",
            [(0, 4), (38, 43)],
            "a splice site other than GT-AG or GC-AG",
        ),
        (f"ATGCCCT{INTRON}AA", [(0, 7), (41, 43)], "an exon shorter than 3 bases"),
        ("ATGCCCTAA", [(0, 12)], "not wholly inside the regions with sequence"),
    ],
)
def test_a_gene_that_the_grammar_forbids_is_left_open(text, exons, reason, strand):
    reference = sort_out(text, Transcript("s", "+", tuple(exons)), strand=strand)
    assert (reference.used, dict(reference.set_aside), len(reference.uncertain)) == (
        [],
        {reason: 1},
        1,
    )


@pytest.mark.parametrize("strand", "+-")
def test_a_stop_codon_outside_the_cds_is_taken_in(strand):
    reference = sort_out(
        f"ATGC{INTRON}CCTAA", Transcript("s", "+", ((0, 4), (38, 40))), strand=strand
    )
    assert [gene.coding_length for gene in reference.used] == [9]


def test_the_longest_isoform_and_the_longest_of_overlapping_genes_are_used():
    long, short = (Transcript("s", "+", ((start, 15),), gene="a") for start in (0, 3))
    other = Transcript("s", "+", ((6, 15),), gene="b")
    pseudo = Transcript("s", "+", ((16, 25),), gene="c", pseudo=True)
    reference = sort_out("ATGATGATGCCCTAACATGCCCTAA", short, other, long, pseudo)
    assert reference.used == [long]
    assert (dict(reference.set_aside), reference.other_isoforms) == (
        {"overlaps a longer gene": 1, "pseudogene": 1},
        1,
    )
