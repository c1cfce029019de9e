import contextlib
import gzip
import logging
import random
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import phylocrf
from phylocrf import InputError
from phylocrf.io.evidence import read_evidence
from tests.helpers import ROOT, reverse_text, write
from tests.io.evidence_forms import EXONERATE, FORMS, Form, domain, spliced


@pytest.fixture
def read(tmp_path):
    """The intervals of a text whose blanks stand for tabs, on the sequence c."""

    def read(text, bases=None):
        genome = bases and write(tmp_path, "genome.fa", f">c\n{bases}\n")
        path = write(tmp_path, "evidence", Form(text, []).written())
        return intervals(path, genome=genome)

    return read


def intervals(path, **options):
    found = phylocrf.read_evidence(path, **options)
    assert {interval.sequence for interval in found} == {"c"}
    return [interval[1:] for interval in found]


@pytest.mark.parametrize("name", FORMS)
def test_every_form(tmp_path, name):
    form = FORMS[name]
    genome = write(tmp_path, "genome.fa", ">c\n" + "C" * 1000)
    assert intervals(write(tmp_path, "tabs", form.written())) == form.intervals
    assert intervals(tmp_path / "tabs", genome=genome) == form.intervals
    from_windows = "\ufeff" + form.written().replace("\n", "\r\n")
    assert intervals(write(tmp_path, "gz", gzip.compress(from_windows.encode()))) == form.intervals
    if form.text != EXONERATE:
        assert intervals(write(tmp_path, "blanks", form.written(" "))) == form.intervals


@pytest.mark.parametrize("name", [name for name in FORMS if not FORMS[name].keeps_order])
def test_the_order_of_rows_does_not_matter(read, name):
    lines = FORMS[name].text.strip("\n").splitlines()
    comments = [line for line in lines if line.startswith("#")]
    rows = [line for line in lines if not line.startswith("#")]
    for seed in range(6):
        random.Random(seed).shuffle(rows)
        assert read("\n".join(comments + rows)) == FORMS[name].intervals


def test_bigwig_gives_exact_values(tmp_path):
    pybigtools = pytest.importorskip("pybigtools")
    values = [("c", 5, 9, 0.0), ("c", 20, 21, 2.5)]
    pybigtools.open(str(tmp_path / "a.bw"), "w").write({"c": 1000}, iter(values))
    assert intervals((tmp_path / "a.bw").rename(tmp_path / "track")) == [
        (5, 9, ".", "value", None, 0),
        (20, 21, ".", "value", None, 2.5),
    ]


def unspliced_bed(lengths, score, colour):
    return "\n".join(
        f"c {start} {start + length} r{start} {score} + {start} {start + length} {colour} 1 {length} 0"  # noqa: E501
        for start, length in enumerate(lengths)
    )


@pytest.mark.parametrize("length", [36, 100, 150, 151, 300])
@pytest.mark.parametrize(("score", "colour"), [(255, "255,0,0"), (42, "255,0,0"), (0, "0")])
def test_reads_of_any_length_are_not_genes(read, length, score, colour):
    clipped = [length - 3 * bases for bases in range(1, 11)]
    for lengths in ([length] * 2, [length] * 40 + [75] * 40 + clipped):
        kinds = {kind for _, _, _, kind, _, _ in read(unspliced_bed(lengths, score, colour))}
        assert kinds == {"transcribed"}


def test_genes_without_utrs_are_not_reads(read):
    found = read(unspliced_bed(range(300, 600, 21), 60, "255,0,0"))
    assert {kind for _, _, _, kind, _, _ in found} == {"exon"}


def test_a_format_is_judged_by_more_than_its_first_rows(read):
    numbered = [f"c {start} {start + 1} {start}" for start in range(1100)]
    named = [f"c {start} {start + 1} L1" for start in range(1200)]
    assert {kind for _, _, _, kind, _, _ in read("\n".join(numbered + named))} == {"region"}
    with pytest.raises(InputError, match=r"line 1: expected a number, found 'L1'"):
        read("\n".join(named[:1] + numbered))


@pytest.mark.parametrize("strand", "+-")
def test_last_exons_get_their_stop_codon_from_the_genome(read, strand):
    gene = "ATG" + "GCC" * 9 + "TAA"
    bases = "TTA" * 10 + (gene if strand == "+" else reverse_text(gene)) + "TAA" * 10
    without_stop = "31 60" if strand == "+" else "34 63"
    for positions in ("31 63", without_stop):
        found = read(f"c x CDS {positions} . {strand} 0 Parent=t", bases)
        assert found == [(30, 63, strand, "exon", 0, 1)]


def test_the_genome_frames_a_partial_gene(read):
    row = "t c + 10 41 10 41 1 10, 41,"
    bases = "C" * 11 + "CTAACCCCTAAC" + "CCC" * 20  # stops in two frames of the three
    assert read(row) == [(10, 41, "+", "exon", None, 1)]
    assert read(row, bases) == [(10, 41, "+", "exon", 2, 1)]


def test_lengths_or_bases_tell_how_proteins_are_named(read):
    expected = (106, 136, "+", "coding", 1, 33.5)
    for first, second in (("100-251", "400-552"), ("101-251", "401-550")):
        rows = [domain(f"c:{first}(+)", 50, "K", 9), domain(f"c:{second}(+)", 50, "K", 9)]
        assert read("\n".join(rows))[0] == expected

    undecided = domain("c:101-252(+)", 50, "K", 9)
    with pytest.raises(InputError, match="count from 0 or from 1"):
        read(undecided)
    assert read(undecided, "C" * 100 + "TAA" * 60) == [(107, 137, "+", "coding", 2, 33.5)]
    assert read(undecided, "C" * 100 + "CTAACC" * 30) == [expected]


def test_six_frames_are_counted_from_the_end_that_the_genome_gives(read):
    row = domain("c_frame=-2", 99, "K", 9)
    assert read(row, "C" * 300) == [(263, 293, "-", "coding", 2, 33.5)]
    with pytest.raises(InputError, match="give the genome"):
        read(row)


def test_what_is_left_out_is_counted(tmp_path, caplog):
    rows = FORMS["MAKER transcript"].text + "plasmid x intron 1 50 . + . src=E"
    path = write(tmp_path, "all.gff", Form(rows, []).written())
    with caplog.at_level(logging.WARNING, "phylocrf"):
        assert list(read_evidence(path, {"c": 1000})) == ["c"]
    assert "rows not used: 1 contig, 1 match, 1 match_part" in caplog.text
    assert "left out: 1 on sequences that the genome lacks (plasmid)" in caplog.text


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("chr_10", "Chr10"),
        ("chr_1", "1"),
        ("Chr01", "chr1"),
        ("chrM", "MT"),
        ("NC_001.2", "NC_001"),
        ("NC_001.2", "ref|NC_001.2|"),
        ("chr1", "hg38.chr1"),
    ],
)
def test_other_spellings_of_the_genomes_names_are_refused(tmp_path, ours, theirs):
    path = write(tmp_path, "bed", f"c 1 5\n{theirs} 1 5\n")
    with pytest.raises(InputError, match=f" for {ours}"):
        read_evidence(path, {"c": 99, ours: 99})
    renamed = read_evidence(path, {"c": 99, ours: 99}, lambda name: ours if name != "c" else name)
    assert set(renamed) == {"c", ours}


@pytest.mark.parametrize(
    ("ours", "theirs"), [("chr_10", "chr_1"), ("contig1.1", "contig1.2"), ("2", "contig1.2")]
)
def test_other_sequences_are_only_left_out(tmp_path, ours, theirs):
    path = write(tmp_path, "bed", f"{ours} 1 5\n" + f"{theirs} 1 5\n" * 50)
    assert list(read_evidence(path, {ours: 99})) == [ours]


def test_evidence_that_matches_only_an_organelle_is_refused(tmp_path):
    path = write(tmp_path, "bed", "plastid 1 5\n" + "NC_003070.9 1 5\n" * 50)
    with pytest.raises(InputError, match="nearly all of the evidence is on unknown sequences"):
        read_evidence(path, {"Chr1": 10**6, "plastid": 99})


SORTED_BY_TYPE = """
c exonerate:protein2genome gene 51 140 9 + .
c exonerate:protein2genome gene 51 170 9 + .
c exonerate:protein2genome cds 51 140 . + .
c exonerate:protein2genome cds 51 170 . + .
"""


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 10 60", "share no sequence name"),
        ("c 1 2\nc 5000 6000", "line 2: .* another assembly"),
        ("c 10 60\nc 70 x", "line 2"),
        (">c\nACGT", "this is FASTA"),
        ("# nothing", "no record"),
        ("c x tss 5 5 . + . src=E", "no record .*1 tss"),
        ("some words", "none of the evidence formats"),
        ("c 0 5 1,200\nc 5 9 7", "line 1: the comma in 1,200"),
        ("c 101 200 2 1 0 9 3 40\nc 301 400 2 1 0 9 3 40\nc 501 600", "line 3: .*cut short"),
        (FORMS["regtools"].text + "\nc 80 230 JUNC2", "line 2: .*cut short"),
        ("r 150 0 150 + c 1000 10 160 150 150 60", "this is PAF"),
        ("c x CDS 11 40 . . 0 Parent=t", "line 1: a coding row must have the strand"),
        (domain("P1", 50, "Kinase", 90), "where in the genome"),
        (domain("c:100-700(+)", 50, "Kinase", 90), "a spliced protein"),
        (SORTED_BY_TYPE, "their rows are mixed"),
    ],
)
def test_bad_evidence(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text, "C" * 1000)


MEASURE_PEAK = """
import sys, tracemalloc
from phylocrf.io.evidence import read_evidence
tracemalloc.start()
items = read_evidence(sys.argv[1], {"c": 10**7})["c"].items
print(tracemalloc.get_traced_memory()[1] / len(items.start))
"""


@pytest.mark.parametrize(
    "row",
    [
        "c {0} {1} J{0} 5 + {0} {1} 0 2 20,20 0,80",
        "c x cDNA_match {0} {1} 99 + . ID=m{0};Target=t{0}~1~100",
    ],
)
def test_memory_stays_under_100_bytes_an_interval(tmp_path, row):
    text = "\n".join(row.format(start, start + 100) for start in range(1, 15_000))
    path = write(tmp_path, "large", Form(text, []).written())
    command = [sys.executable, "-c", MEASURE_PEAK, path]
    assert float(subprocess.check_output(command, cwd=ROOT)) < 100


def test_the_result_is_a_list_of_records(tmp_path):
    path = write(tmp_path, "bed", "hg.b 1 5\n1 7 9 x 0.1 -\n1 2 3\n")
    found = phylocrf.read_evidence(path, target="hg", rename={"1": "a"})
    assert found == [found[0], found[1], found[-1]] == found[:]
    assert [interval.sequence for interval in found] == ["a", "a", "b"]
    assert found[1]._asdict() == {
        "sequence": "a",
        "start": 7,
        "end": 9,
        "strand": "-",
        "kind": "region",
        "frame": None,
        "score": 0.1,
    }
    assert "3 regions" in repr(found)


def test_the_command_prints_the_same_from_a_pipe(run):
    done = run("inspect", "--as-evidence", "-", input=FORMS["Spaln"].written())
    assert done.stdout.splitlines() == [
        "\t".join(["c", *("." if value is None else str(value) for value in interval)])
        for interval in spliced("-", 310, "exon", (2, 0))
    ]
    assert "rows not used: 1 gene" in done.stderr


NONSENSE = st.recursive(
    st.none() | st.integers() | st.floats() | st.binary() | st.text(".\0 é", max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=1), inner),
    max_leaves=3,
)


@pytest.mark.parametrize("call", ["read_evidence", "inspect"])
@pytest.mark.parametrize("argument", ["path", "genome", "target", "rename"])
@given(value=NONSENSE)
def test_nonsense_arguments_raise_input_errors(tmp_path_factory, call, argument, value):
    path = write(tmp_path_factory.getbasetemp(), "regions.bed", "c 1 5\n")
    arguments = {"path": path, argument: value}
    may_be_valid = (argument != "path" and value is None) or isinstance(
        value, {"target": str, "rename": dict}.get(argument, ())
    )
    with contextlib.suppress(InputError) if may_be_valid else pytest.raises(InputError):
        getattr(phylocrf, call)(arguments.pop("path"), **arguments)
