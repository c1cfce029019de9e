"""PAF, and MAF whose rows name no species, give what the same blocks give with their species."""

import gzip
from itertools import groupby

import numpy as np
import pytest

import phylocrf
from phylocrf.io.maf import pairwise
from tests.helpers import flip_row, maf_text, reverse_text, write
from tests.sequences import columns, mutated, random_bases, row_of, write_genome

TARGET = {"chr1": random_bases(3000, 1), "chr.2": random_bases(900, 2)}


def random_blocks(seed):
    """The informant's sequence has the name of one of the target's, and another length."""
    rng = np.random.default_rng(seed)
    blocks = []
    for name, text in TARGET.items():
        for start in range(20, len(text) - 300, 300):
            bases = text[start : start + 200]
            other = mutated(bases, 0.2, start)
            upper = bases[:50] + "---" + bases[50:]
            lower = other[:50] + "TGA" + other[50:120] + "-" * 11 + other[131:]
            place = int(rng.integers(4000))
            strand = "+-"[rng.integers(2)]
            blocks.append(
                [
                    [name, start, 200, "+", len(text), upper],
                    ["chr1", place, 192, strand, 5000, lower],
                ]
            )
    return blocks


def with_species(blocks, informant="a"):
    return [
        [
            [f"{species}.{row[0]}", *row[1:]]
            for species, row in zip(["t", informant], rows, strict=True)
        ]
        for rows in blocks
    ]


def cs_tag(reference, query, is_long):
    def kind(pair):
        return "+" if pair[0] == "-" else "-" if pair[1] == "-" else "=*"[pair[0] != pair[1]]

    tag = ""
    for operation, group in groupby(zip(reference, query, strict=True), kind):
        pairs = ["".join(pair) for pair in group]
        if operation == "*":
            tag += "".join(f"*{pair.lower()}" for pair in pairs)
        elif operation != "=":
            tag += operation + "".join(pairs).replace("-", "").lower()
        else:
            tag += "=" + "".join(pair[0] for pair in pairs) if is_long else f":{len(pairs)}"
    return tag


def paf_text(blocks, is_long=False):
    """The first row of each block is the reference."""
    lines = []
    for rows in blocks:
        reference, query = rows if rows[0][3] == "+" else map(flip_row, rows)
        name, start, size, strand, length, text = query
        start = start if strand == "+" else length - start - size
        fields = [name, length, start, start + size, strand]
        fields += [reference[0], reference[4], reference[1], reference[1] + reference[2], 0, 0, 60]
        fields += ["tp:A:P", f"cs:Z:{cs_tag(reference[5], text, is_long)}"]
        lines.append("\t".join(map(str, fields)) + "\n")
    return "".join(lines)


BLOCKS = random_blocks(0)
SWAPPED = [rows[::-1] for rows in BLOCKS]
FORMS = {
    "maf": maf_text(BLOCKS),
    "maf, target second": maf_text(SWAPPED),
    "paf": paf_text(BLOCKS),
    "paf, target as query": paf_text(SWAPPED),
    "long paf": paf_text(BLOCKS, is_long=True),
    "paf from Windows": "\ufeff" + paf_text(BLOCKS).replace("\n", "\r\n\r\n").strip(),
    "paf with other records": (
        "lost\t90\t0\t0\t*\t*\t0\t0\t0\t0\t0\t0\trl:i:0\n"
        + paf_text(BLOCKS)
        + "chr1\t5000\t0\t9\t+\tchr1\t3000\t0\t9\t9\t9\t0\ttp:A:S\tcs:Z::9\n"
    ),
}


@pytest.fixture
def genome(tmp_path):
    return write_genome(tmp_path, "t.fa", TARGET)


def opened_with_species(tmp_path, blocks, **options):
    return phylocrf.open_alignment(write(tmp_path, "named.maf", maf_text(blocks)), **options)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_columns(tmp_path, genome, form, monkeypatch):
    monkeypatch.setattr(pairwise, "_BATCH", 1000)
    path = write(tmp_path, "file", gzip.compress(FORMS[form].encode()))
    expected = columns(opened_with_species(tmp_path, with_species(BLOCKS), genome=genome))
    assert columns(phylocrf.open_alignment(f"a={path}", genome=genome)) == expected
    tree = phylocrf.parse_tree("(a,t);")
    assert columns(phylocrf.open_alignment({"a": path}, genome=genome, tree=tree)) == expected


@pytest.mark.parametrize("form", ["maf", "long paf"])
def test_without_a_genome_the_first_row_or_the_reference_is_the_target(tmp_path, form):
    opened = phylocrf.open_alignment({"a": write(tmp_path, "file", FORMS[form])}, target="t")
    assert columns(opened) == columns(opened_with_species(tmp_path, with_species(BLOCKS)))


def test_minimap2s_own_tag_on_the_minus_strand(tmp_path, genome):
    mappy = pytest.importorskip("mappy")
    changed = mutated(TARGET["chr1"], 0.05)
    query = reverse_text(changed[:1000] + changed[1030:])
    (hit,) = mappy.Aligner(str(genome)).map(query, cs=True)
    path = write(tmp_path, "other.paf", f"q\t{len(query)}\t{hit}\n")
    row = row_of(phylocrf.open_alignment(path, genome=genome), "other", "chr1")
    assert row[50:-50].replace("-", "") == changed[50:1000] + changed[1030:-50]


def test_they_merge_with_each_other_and_with_named_rows(tmp_path, genome):
    second = with_species(random_blocks(1), "b")
    third = random_blocks(2)
    files = [
        write(tmp_path, "a.paf.gz", gzip.compress(FORMS["paf"].encode())),
        write(tmp_path, "b.maf", maf_text(second)),
        f"Anc0.v1={write(tmp_path, 'c.maf', maf_text(third))}",
    ]
    merged = phylocrf.open_alignment(files, genome=genome)
    blocks = with_species(BLOCKS) + second + with_species(third, "Anc0.v1")
    tree = phylocrf.parse_tree("(t,Anc0.v1,a,b);")
    assert columns(merged) == columns(
        opened_with_species(tmp_path, blocks, genome=genome, tree=tree)
    )


def test_names_are_renamed_once(tmp_path, genome):
    swap = {"chr1": "chr.2", "chr.2": "chr1", "a": "b", "b": "a"}
    path = write(tmp_path, "a.paf", FORMS["paf"])
    renamed = phylocrf.open_alignment(path, genome=genome, rename=swap)
    plain = phylocrf.open_alignment(path, genome=genome)
    assert row_of(renamed, "b", "chr.2") == row_of(plain, "a", "chr1")


def test_a_pipe_keeps_its_name(tmp_path, genome, run):
    run("pack", "--alignment", "a=-", "--genome", genome, "-o", "s.zarr", input=FORMS["paf"])
    expected = opened_with_species(tmp_path, with_species(BLOCKS), genome=genome)
    assert columns(phylocrf.open_alignment(tmp_path / "s.zarr")) == columns(expected)


def test_a_file_may_have_an_equals_sign_in_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, "k=5.maf", maf_text(with_species(BLOCKS)))
    assert phylocrf.open_alignment("k=5.maf").species == ("t", "a")


@pytest.mark.parametrize("form", ["paf", "maf, target second"])
def test_inspect_reads_them_with_the_genome(tmp_path, genome, form):
    inspection = phylocrf.inspect([f"a={write(tmp_path, 'file', FORMS[form])}", genome])
    assert inspection.files[0].sequences == inspection.files[1].sequences
    assert not inspection.conflicts


RECORD = "q\t50\t0\t9\t+\tchr1\t3000\t0\t9\t9\t9\t60\tcs:Z::9\n"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("cs:Z::9", "cg:Z:9M", "no cs tag"),
        (":9\n", ":8\n", "disagrees with the starts and ends"),
        (":9\n", ":" + "9" * 30, "disagrees with the starts and ends"),
        (":9\n", ":9+a", "disagrees with the starts and ends"),
        (":9\n", ":8*a", "malformed"),
        (":9\n", ":9:", "malformed"),
        (":9\n", ":4~gt50ag:5", "intron"),
        ("\t60\tcs:Z::9", "", "12 columns"),
        ("\t50\t", "\t5\t", "within their sequence"),
        ("3000", "3001", "no sequence chr1 of 3,001 bases"),
    ],
)
def test_a_bad_record_is_refused_with_its_line(tmp_path, genome, old, new, message):
    path = write(tmp_path, "a.paf", RECORD + "\n" + RECORD.replace(old, new))
    with pytest.raises(phylocrf.InputError, match=f"a.paf, line 3: .*{message}"):
        phylocrf.open_alignment(path, genome=genome)


def test_other_mistakes_name_their_remedy(tmp_path, genome):
    def refuse(message, name, text, **options):
        with pytest.raises(phylocrf.InputError, match=message):
            phylocrf.open_alignment({name: write(tmp_path, "file", text)}, **options)

    refuse("give --genome", "a", RECORD)
    refuse("neither chr9 .* nor q", "a", RECORD.replace("chr1", "chr9"), genome=genome)
    refuse("line 2: .*not two rows", "a", maf_text([[*BLOCKS[0], BLOCKS[0][1]]]))
    refuse("has the target's name", "t", FORMS["maf"], target="t")
    refuse("--relatives", "a", ">chr1\nACGT\n")
    refuse("name the target", "a", FORMS["maf"], tree=phylocrf.parse_tree("(a,b,c);"))
    refuse("a genome's name", "a b", FORMS["maf"])
    long = "q\t9\t0\t2\t+\tc\t{}\t0\t2\t2\t2\t60\tcs:Z:=AC\n"
    refuse("line 2: c has two lengths", "a", long.format(8) + long.format(7))
    for target in ("t", None):
        with pytest.raises(phylocrf.InputError, match="INFORMANT=FILE"):
            phylocrf.open_alignment(write(tmp_path, "file", FORMS["maf"]), target=target)
