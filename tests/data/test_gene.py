import contextlib
import gzip
from itertools import combinations

import numpy as np
import pytest
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from hypothesis import given, settings
from hypothesis import strategies as st

import phylocrf
from phylocrf import InputError, Transcript
from phylocrf.data.genetic_code import GeneticCode
from phylocrf.data.isoforms import group_by_coding_bases
from tests.helpers import reverse_text, write

TEXT = "CCATGaGTAAGrCTAACC"
GENE = Transcript("c", "+", ((2, 6), (11, 16)))
CODING = "ATGANCTAA"

SMALL = st.integers(-3, 20)
NONSENSE = st.recursive(
    st.none()
    | st.booleans()
    | SMALL
    | st.floats()
    | st.sampled_from([10**400, "", "c", "+", "no such file", "\0", b"ACGT", GENE, str])
    | st.sampled_from([np.zeros(3), np.zeros((2, 20), np.uint8), np.array(1)]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.tuples(inner, inner)
        | st.dictionaries(st.sampled_from(["c", 1]), inner, max_size=2)
    ),
    max_leaves=5,
)


def test_the_coding_sequence_from_each_form_of_genome(tmp_path):
    fasta = write(tmp_path, "genome.gz", gzip.compress(f">c first\n{TEXT}\n".encode()))
    maf = write(tmp_path, "c.maf", f"a\ns x.c 0 18 + 18 {TEXT}\ns y.c 0 18 + 18 {TEXT}\n")
    genomes = [fasta, str(fasta), TEXT, phylocrf.open_alignment(maf)]
    genomes += [{"c": text} for text in (TEXT, TEXT.encode(), Seq(TEXT), SeqRecord(Seq(TEXT)))]
    assert [GENE.coding_sequence(genome) for genome in genomes] == [CODING] * 8
    assert GENE.mirrored(len(TEXT)).coding_sequence(reverse_text(TEXT)) == CODING


def test_a_fasta_file_that_changed_is_read_again(tmp_path):
    assert GENE.coding_sequence(write(tmp_path, "genome", f">c\n{TEXT}")) == CODING
    assert GENE.coding_sequence(write(tmp_path, "genome", f">c\n{'T' * 20}")) == "T" * 9


@pytest.mark.parametrize(
    ("genome", "message"),
    [({"d": TEXT}, "no sequence c; it has d"), (TEXT[:15], "outside"), ("x.fa", "No such file")],
)
def test_a_genome_that_lacks_the_gene_is_refused(genome, message):
    with pytest.raises(InputError, match=message):
        GENE.coding_sequence(genome)


def test_ids_come_from_position():
    assert GENE.named_by_position().name == "c.g3_16p.t1"
    assert GENE.mirrored(18).named_by_position().gene == "c.g3_16m"


@pytest.mark.parametrize(
    "wrong",
    [
        {"strand": "plus"},
        {"exons": ()},
        {"exons": (0, 9)},
        {"exons": ((9, 0),)},
        {"exons": ((0.5, 9),)},
        {"exons": ((20, 29), (0, 9))},
        {"phase": 3},
        {"sequence": 1},
        {"exon_probabilities": (0.5, 0.5)},
    ],
)
def test_an_impossible_transcript_is_refused(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        Transcript(**{"sequence": "c", "strand": "+", "exons": ((0, 9),)} | wrong)


def test_lists_and_arrays_may_give_the_exons():
    assert {Transcript("c", "+", np.array([[2, 6], [11, 16]]))} == {GENE}


@settings(max_examples=300)
@given(field=st.sampled_from(list(vars(GENE))), value=NONSENSE)
def test_a_transcript_of_nonsense_is_refused_or_works(field, value):
    with contextlib.suppress(InputError):
        gene = Transcript(**vars(GENE) | {field: value})
        assert phylocrf.evaluate([gene], [gene], regions="c").gene.f1 == 100


CALLS = [
    GENE.coding_sequence,
    GENE.shifted,
    GENE.mirrored,
    GENE.spliced,
    GeneticCode,
    GeneticCode.ncbi,
    phylocrf.read_annotation,
    lambda value: phylocrf.evaluate(value, [GENE]),
    lambda value: phylocrf.evaluate([GENE], value),
    *(
        lambda value, keyword=keyword: phylocrf.evaluate([GENE], [GENE], **{keyword: value})
        for keyword in ("regions", "rename", "genome", "genetic_code")
    ),
]


@pytest.mark.parametrize("call", CALLS)
@settings(max_examples=100)
@given(value=NONSENSE)
def test_nonsense_raises_nothing_but_input_error(call, value):
    with contextlib.suppress(InputError):
        call(value)


@st.composite
def transcripts(draw):
    exon_count = draw(st.integers(1, 2))
    edges = sorted(
        draw(st.sets(st.integers(0, 25), min_size=2 * exon_count, max_size=2 * exon_count))
    )
    return Transcript(
        "c", draw(st.sampled_from("+-")), tuple(zip(edges[::2], edges[1::2], strict=True))
    )


@settings(max_examples=100)
@given(st.lists(transcripts(), max_size=6, unique=True))
def test_isoforms_are_grouped_as_by_comparing_every_pair(given_transcripts):
    def bases(transcript):
        return {(transcript.strand, at) for exon in transcript.exons for at in range(*exon)}

    gene_of = {transcript: frozenset([transcript]) for transcript in given_transcripts}
    for first, second in combinations(given_transcripts, 2):
        if bases(first) & bases(second):
            joined = gene_of[first] | gene_of[second]
            gene_of.update(dict.fromkeys(joined, joined))
    assert set(map(frozenset, group_by_coding_bases(given_transcripts))) == set(gene_of.values())
