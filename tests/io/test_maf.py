import bz2
import gzip
import io
import lzma
import random

import bx.align.maf
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import phylocrf
from phylocrf import InputError
from phylocrf.data.alphabet import decode, encode
from phylocrf.io.maf import blocks as block_module
from phylocrf.io.maf import text as text_module
from phylocrf.io.maf.reader import Maf
from tests.helpers import TARGET, TEST_ALIGNMENT, TREE, flip_row, maf_blocks, maf_text, write

SMALL = """##maf version=1
a score=1
s t.chr 2 8 + 20 ACgt--ACGT
s a.x.1 0 9 + 30 AC-TGGACNT
s b.y   5 6 - 30 --GT.-ACGT
i b.y N 0 C 0

a
s t.chr 12 3 + 20 TTT
s a.x.1  9 3 + 30 TCT
e b.y 0 3 + 30 I
"""


def read(folder, text, name="a.maf", **options):
    return phylocrf.open_alignment(write(folder, name, text), **{"target": "t"} | options)


def cells(window):
    rows = np.argsort(window.species)
    return window.bases[rows].tolist(), window.insertions[rows].tolist(), window.masked.tolist()


def test_projection(tmp_path):
    window = read(tmp_path, SMALL)["chr", 0:16]
    rows = dict(zip(window.species, map(decode, window.bases), strict=True))
    assert rows == {"t": "NNACGTACGTNNTTTN", "a": "  AC-TACNT--TCT ", "b": "    GTACGT      "}
    assert np.argwhere(window.insertions).tolist() == [[window.species.index("a"), 5]]
    assert (window.insertions.sum(), np.flatnonzero(window.masked).tolist()) == (2, [4, 5])


@pytest.mark.parametrize(
    "saved",
    [
        SMALL.replace("\n", "\r\n"),
        "\ufeff" + SMALL.rstrip(),
        "track name=x\n" + SMALL.replace(" ", "\t"),
        SMALL.replace("\n", "  \n\n"),
        SMALL.replace("a score=1", "a# id: 7\n score=1").replace("a\ns", "a# id: 8\ns"),
        SMALL.replace("\na\n", "\n\ufeffa\n"),
        gzip.compress(SMALL.encode()),
        bz2.compress(SMALL.encode()),
        lzma.compress(SMALL.encode()),
    ],
    ids=["crlf", "bom", "tabs", "blanks", "ensembl", "joined", "gzip", "bzip2", "xz"],
)
@pytest.mark.parametrize("name", ["b.maf", "b.maf.gz"])
def test_ways_of_saving_do_not_matter(tmp_path, saved, name):
    genome = read(tmp_path, saved, name)
    clean = read(tmp_path, SMALL)
    assert cells(genome["chr", :]) == cells(clean["chr", :])
    assert genome.alignment.tally == clean.alignment.tally


def split(rows, column):
    """Cut a block in two, dropping the rows that are left with no base."""
    left, right = [], []
    for name, start, size, strand, length, text in rows:
        before = column - text[:column].count("-")
        left.append([name, start, before, strand, length, text[:column]])
        right.append([name, start + before, size - before, strand, length, text[column:]])
    return [[row for row in half if row[2]] for half in (left, right)]


@pytest.fixture(scope="module")
def real_blocks():
    return maf_blocks(gzip.decompress(TEST_ALIGNMENT.read_bytes()).decode())[:40]


@given(st.integers(0, 1000))
def test_order_strand_and_cuts_of_blocks_do_not_matter(tmp_path_factory, real_blocks, seed):
    chance, folder = random.Random(seed), tmp_path_factory.mktemp("maf")
    blocks = [
        half for rows in real_blocks for half in split(rows, chance.randrange(len(rows[0][5])))
    ]
    blocks = [[flip_row(row) for row in rows] if chance.random() < 0.5 else rows for rows in blocks]
    blocks = [chance.sample(rows, len(rows)) for rows in chance.sample(blocks, len(blocks))]
    first, second = (
        read(folder, maf_text(given), target=TARGET, tree=TREE) for given in (real_blocks, blocks)
    )
    assert first.known_parts() == second.known_parts()
    ours, theirs = (genome.window(first.known_parts()[0]) for genome in (first, second))
    np.testing.assert_array_equal(ours.bases, theirs.bases)
    np.testing.assert_array_equal(ours.insertions, theirs.insertions)
    start = chance.randrange(len(ours) - 500)
    piece = second["chr_10", first.known_parts()[0].start + start :][:500]
    np.testing.assert_array_equal(piece.bases, ours.bases[:, start : start + 500])


def test_aligned_bases_equal_bx_pythons(tmp_path, real_blocks, monkeypatch):
    monkeypatch.setattr(text_module, "_PIECE", 5000)
    text = "##maf version=1\n" + maf_text(real_blocks)
    genome = read(tmp_path, text, target=TARGET, tree=TREE)
    for block in bx.align.maf.Reader(io.StringIO(text)):
        lead = block.components[0]
        window, columns = genome["chr_10", lead.start : lead.end], encode(lead.text) != 5
        expected = np.full(window.bases.shape, 5)
        for row in block.components:
            expected[window.species.index(row.src.partition(".")[0])] = encode(row.text)[columns]
        np.testing.assert_array_equal(np.minimum(window.bases, 5), expected)


@pytest.mark.parametrize("flipped", [False, True])
def test_a_very_wide_block(tmp_path, flipped):
    text = decode(np.random.default_rng(0).integers(4, size=2 * block_module.WIDEST_BLOCK + 7))
    rows = [
        ["t.c", 0, len(text), "+", len(text), text],
        ["a.c", 0, len(text) - 3, "+", len(text), text[:65535] + "---" + text[65538:]],
    ]
    window = read(tmp_path, maf_text([[flip_row(row) if flipped else row for row in rows]]))["c", :]
    assert list(map(decode, window.bases)) == [row[5] for row in rows]


def test_repeated_rows_and_overlapping_blocks_are_settled_whatever_the_order(tmp_path):
    blocks = [
        [
            ["t.c", 0, 4, "+", 20, "ACGT"],
            ["a.x", 0, 4, "+", 9, "ATTT"],
            ["a.y", 0, 4, "+", 9, "ACGA"],
            ["t.c", 10, 4, "+", 20, "ATTA"],
        ],
        [["t.c", 2, 4, "+", 20, "GTCC"], ["a.z", 0, 4, "+", 9, "CCCG"]],
    ]
    for ordered in (blocks, [rows[::-1] for rows in blocks[::-1]]):
        assert list(map(decode, read(tmp_path, maf_text(ordered))["c", :14].bases)) == [
            "ACGTCCNNNNATTA",
            "ACGACG    ATTT",
        ]


def test_names_with_dots_split_at_the_longest_leaf(tmp_path):
    text = (
        "a\ns L.sativa.chr.1 0 2 + 9 AC\ns L.x 0 2 + 9 AG\ns old 0 2 + 9 TT\ns other.z 0 2 + 9 GG\n"
    )
    genome = read(
        tmp_path,
        text,
        target="L.sativa",
        tree=phylocrf.parse_tree("(L,L.sativa,new);"),
        rename={"old": "new"},
    )
    assert list(map(decode, genome["chr.1", :2].bases)) == ["AC", "AG", "TT"]
    assert "ignored: other" in str(genome.alignment.tally)


@pytest.mark.parametrize("size_field", [1, 5])
@pytest.mark.parametrize("order", [1, -1], ids=["target first", "target last"])
def test_a_rare_wrong_size_of_an_informant_is_counted(tmp_path, size_field, order):
    blocks = [
        [["t.c", n, 2, "+", 999, "AA"], ["a.c", n, 2 if n else size_field, "+", 999, "CC"]][::order]
        for n in range(0, 600, 2)
    ]
    genome = read(tmp_path, maf_text(blocks))
    assert decode(genome["c", :4].bases[1]) == "CCCC"
    assert genome.alignment.tally.wrong_size == 1


def test_all_that_is_left_out_is_counted(tmp_path):
    text = """a
s t.c 0 4 + 20 ACGT
s a.x 0 4 + 20 ACGT
s a.y 0 4 + 20 ACCC
s z.x 0 4 + 20 ACGT
S b.x 0 4 + 20 ACGT

a
s t.c 13 4 - 20 CCCA
s a.x 9 4 + 20 CCCA
s z.x 9 4 + 20 CCCA

a
s t.d 0 4 + 20 ACGT

a
s a.x 0 4 + 20 ACGT
"""
    maf = Maf([write(tmp_path, "a.maf", text)], "t", ["t", "a", "b"], sequences={"c"})
    assert str(maf.tally).split("; ") == [
        "4 blocks of 2 species, over 7 target bases",
        "1 had no target",
        "1 lay on sequences outside the regions",
        "1 had the target on the minus strand",
        "1 repeated informant rows were dropped",
        "1 bases were dropped where blocks of one informant overlap",
        "1 lines of unknown kinds were skipped",
        "not in the tree, so ignored: z (2 rows)",
    ]


def test_a_file_of_another_kind_among_alignments_is_refused(tmp_path):
    paths = [write(tmp_path, "a.maf", SMALL), write(tmp_path, "empty.maf", "##maf version=1\n")]
    assert phylocrf.open_alignment(paths).species == ("t", "a", "b")
    with pytest.raises(InputError, match=r"b\.bed: no alignment block"):
        phylocrf.open_alignment([*paths, write(tmp_path, "b.bed", "chr\t1\t5\n")])


def test_aligned_fasta(tmp_path):
    window = read(tmp_path, ">t\nAC-\nGT\n>a\nACC-T\n")["t", :]
    assert list(map(decode, window.bases)) == ["ACGT", "AC T"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SMALL.replace("2 8 +", "2 7 +"), "line 3: the size field"),
        (SMALL.replace("0 9 +", "0 10 +"), "line 4: the size field"),
        (SMALL.replace("TCT", "TCT-"), "line 10: the rows of this block have different lengths"),
        (SMALL.replace("5 6 -", "5 6 x"), "line 5: the strand"),
        (SMALL.replace("TTT", "T?T"), "line 9: the text contains"),
        (SMALL.replace("12 3 + 20", "19 3 + 20"), "line 9: start . size"),
        (SMALL.replace("12 3 + 20", "12 3 + 21"), "line 9: chr has two lengths"),
        (SMALL[:-28], "line 10: expected 's'"),
        (SMALL.replace("t.chr", "tt.chr"), "nearest names in the alignment are tt"),
        (gzip.compress(SMALL.encode())[:-12], "truncated"),
        (gzip.compress(SMALL.encode())[:-8] + bytes(8), "damaged"),
        (SMALL.encode("utf-16"), "UTF-16"),
        ("##maf version=1\n", "no alignment block"),
        ("#FormatVersion Mauve1\n", "xmfa2maf"),
        ("#taf version:1\n", "TAF"),
        ("chain 9 c 20 + 0 4 x 20 + 0 4 1\n4\n", "chain file"),
        ("0 c 1 4 x 1 4 + 9\nACGT\nACGT\n", "axt"),
        ("x\t20\t0\t4\t+\tc\t20\t0\t4\t4\t4\t60\n", "PAF"),
        (" 2 4\nt ACGT\na ACGT\n", "PHYLIP"),
        (">t\nACGT\n>t\nACGT\n", "two records named t"),
        (b"\x89HDF\r\n\x1a\n", "hal2maf"),
    ],
)
def test_bad_files_are_refused_with_their_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"a\.maf.*{message}"):
        read(tmp_path, text)


def test_a_genome_fills_the_holes_and_must_agree(tmp_path):
    good = write(tmp_path, "g.fa", ">t.chr\nggACGTACGT\nCCTTTGGGGG\n")
    assert decode(read(tmp_path, SMALL, genome=good)["chr", :].target) == "GGACGTACGTCCTTTGGGGG"
    for text, message in (
        (">chr\n" + "C" * 20, "differ from"),
        (">chr\nACGT", "different assemblies"),
        (">1\nACGT", "--rename"),
    ):
        with pytest.raises(InputError, match=message):
            read(tmp_path, SMALL, genome=write(tmp_path, "bad.fa", text))["chr", :]
