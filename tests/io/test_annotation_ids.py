"""IDs that are placeholders, empty, absent or repeated never join two genes."""

import logging
import random

import pytest

from phylocrf import InputError, read_annotation
from phylocrf.io import files
from tests.helpers import write
from tests.io.test_annotation import rows

NEAR = ((10, 30), (60, 100))
FAR = ((9000, 9090),)


def read(tmp_path, *parts):
    return read_annotation(write(tmp_path, "genes", "".join(parts)))


def exons(transcripts):
    return [transcript.exons for transcript in transcripts]


def gene_count(transcripts):
    return len({transcript.gene for transcript in transcripts})


def near(column):
    return rows(f"c . CDS 11 30 . + 0 {column}", f"c . CDS 61 100 . + 1 {column}")


def far(column):
    return rows(f"c . CDS 9001 9090 . + 0 {column}")


def gtf(gene, transcript):
    return f'gene_id "{gene}"; transcript_id "{transcript}";'


G1 = gtf("g1", "g1.t1")
TWO_GENES = {
    "placeholder transcript": near(gtf("a", "unnamed_1")) + far(gtf("b", "unnamed_1")),
    "empty transcript": near(gtf("a", "")) + far(gtf("b", "")),
    "no transcript": rows(
        'c . CDS 11 30 . + 0 gene_id "a"; exon_number 1',
        'c . CDS 61 100 . + 1 gene_id "a"; exon_number 2',
        'c . CDS 9001 9090 . + 0 gene_id "b"; exon_number 1',
    ),
    "placeholder gene": near(gtf("NA", "t1")) + far(gtf("NA", "t2")),
    "empty gene": near(gtf("", "t1")) + far(gtf("", "t2")),
    "repeated mRNA": rows("c . mRNA 1 200 . + . ID=t", "c . mRNA 8000 9900 . + . ID=t")
    + near("Parent=t")
    + far("Parent=t"),
    "repeated gene": rows(
        "c . gene 1 200 . + . ID=g",
        "c . gene 8000 9900 . + . ID=g",
        "c . mRNA 1 200 . + . ID=t1;Parent=g",
        "c . mRNA 8000 9900 . + . ID=t2;Parent=g",
    )
    + near("Parent=t1")
    + far("Parent=t2"),
    "repeated gene and no mRNA": rows("c . gene 1 200 . + . ID=g", "c . gene 8000 9900 . + . ID=g")
    + near("Parent=g")
    + far("Parent=g"),
    "repeated GTF transcript": rows(
        f"c . transcript 11 100 . + . {G1}", f"c . transcript 9001 9090 . + . {G1}"
    )
    + near(G1)
    + far(G1),
    "repeated bare ID": rows("c . transcript 11 100 . + . t", "c . transcript 9001 9090 . + . t")
    + near("t")
    + far("t"),
    "two stop codons": rows(
        f"c . CDS 11 30 . + 0 {G1}",
        f"c . CDS 61 97 . + 1 {G1}",
        f"c . stop_codon 98 100 . + 0 {G1}",
        f"c . CDS 9001 9087 . + 0 {G1}",
        f"c . stop_codon 9088 9090 . + 0 {G1}",
    ),
    "two start codons": near(G1)
    + far(G1)
    + rows(f"c . start_codon 11 13 . + 0 {G1}", f"c . start_codon 9001 9003 . + 0 {G1}"),
    "no ID but mRNA rows": rows("c . mRNA 1 200 . + . .", "c . mRNA 8000 9900 . + . .")
    + near(".")
    + far("."),
    "one ID for each CDS": rows("c . mRNA 1 9900 . + . ID=t")
    + near("ID=a;Parent=t")
    + far("ID=b;Parent=t"),
    "derived from two genes": rows("c . mRNA 1 9900 . + . ID=t;Parent=a,b")
    + near("Parent=t;Derives_from=a")
    + far("Parent=t;Derives_from=b"),
    "two CDS in one exon": rows(
        "c . exon 1 30 . + . Parent=t",
        "c . exon 61 9900 . + . Parent=t",
        "c . CDS 11 30 . + 0 ID=1;Parent=t",
        "c . CDS 61 100 . + 1 ID=2;Parent=t",
        "c . CDS 9001 9090 . + 0 ID=3;Parent=t",
    ),
    "two proteins": near("Parent=t;protein_id=a") + far("Parent=t;protein_id=b"),
    "one symbol": "G\tt1\tc\t+\t10\t100\t10\t100\t2\t10,60,\t30,100,\n"
    "G\tt2\tc\t+\t9000\t9090\t9000\t9090\t1\t9000,\t9090,\n",
    "unnamed BED": "c\t10\t100\t.\t0\t+\t10\t100\t0\t2\t20,40\t0,50\n"
    "c\t9000\t9090\t.\t0\t+\t9000\t9090\t0\t1\t90\t0\n",
    "SNAP": rows(
        "c . Einit 11 30 1 + . a", "c . Eterm 61 100 1 + . a", "c . Esngl 9001 9090 1 + . b"
    ),
}


@pytest.mark.parametrize("case", TWO_GENES)
def test_two_genes_stay_two_in_any_order_of_rows(tmp_path, case):
    lines = TWO_GENES[case].splitlines(keepends=True)
    for seed in range(4):
        found = read(tmp_path, *lines)
        assert exons(found) == [NEAR, FAR]
        assert gene_count(found) == 2
        random.Random(seed).shuffle(lines)


@pytest.mark.parametrize("case", [case for case, text in TWO_GENES.items() if "c\t.\t" in text])
def test_two_genes_stay_two_on_the_minus_strand(tmp_path, case):
    def mirrored(line):
        fields = line.split("\t")
        fields[3:5] = str(10_001 - int(fields[4])), str(10_001 - int(fields[3]))
        fields[6] = "-"
        return "\t".join(fields)

    found = read(tmp_path, *map(mirrored, TWO_GENES[case].splitlines(keepends=True)))
    assert exons(gene.mirrored(10_000) for gene in found) == [FAR, NEAR]
    assert gene_count(found) == 2


@pytest.mark.parametrize(
    "between", ["##gff-version 3\n", "\ufeff##gff-version 3\n", "###\n", "##FASTA\n>c\nACGT\n"]
)
def test_an_id_may_be_used_again_in_the_next_file(tmp_path, between):
    assert exons(read(tmp_path, near("Parent=t"), between, far("Parent=t"))) == [NEAR, FAR]


def test_an_embedded_sequence_may_be_one_long_line(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "LONGEST_LINE", 100)
    with pytest.raises(InputError, match="line 5: positions"):
        read(tmp_path, near("t"), ">c\n", "A" * 250 + "\n", rows("c . CDS 9 1 . + 0 u"))


def test_numbering_that_restarts_is_noticed_without_any_other_row(tmp_path):
    lines = [
        f"c . CDS {start + 1} {start + 90} . + 0 {gtf(name, name + '.t1')}"
        for start, name in zip(range(0, 5000, 1000), ["g1", "g2", "g3", "g1", "g2"], strict=True)
    ]
    found = read(tmp_path, rows(*lines))
    assert [transcript.gene for transcript in found] == ["g1", "g2", "g3", "g1#2", "g2#2"]


def test_genes_in_each_others_introns_stay_whole(tmp_path):
    nested = rows("c . CDS 1 30 . + 0 a", "c . CDS 101 130 . + 0 b", "c . CDS 201 230 . + 0 a")
    assert exons(read(tmp_path, nested)) == [((0, 30), (200, 230)), ((100, 130),)]
    interleaved = rows(
        "c . CDS 1 31 . + 0 a",
        "c . CDS 101 130 . + 0 b",
        "c . CDS 201 229 . + 2 a",
        "c . CDS 301 330 . + 0 b",
    )
    assert exons(read(tmp_path, interleaved)) == [((0, 31), (200, 229)), ((100, 130), (300, 330))]


@pytest.mark.parametrize(
    "text",
    [
        # An ID for each row
        rows("c . CDS 1 30 . + 0 ID=1;Parent=t", "c . CDS 61 90 . + 0 ID=2;Parent=t"),
        # A start codon row inside a partial gene
        rows("c . CDS 1 30 . + 0 t", "c . CDS 61 90 . + 0 t", "c . start_codon 61 63 . + 0 t"),
        # A gene ID on only one row
        rows(f"c . CDS 1 30 . + 0 {G1}", 'c . CDS 61 90 . + 0 transcript_id "g1.t1";'),
        # A separator inside a transcript that has its own row
        rows("c . mRNA 1 90 . + . ID=t", "c . CDS 1 30 . + 0 Parent=t")
        + "###\n"
        + rows("c . CDS 61 90 . + 0 Parent=t"),
        # The same file twice
        rows("c . mRNA 1 90 . + . ID=t", "c . CDS 1 30 . + 0 t", "c . CDS 61 90 . + 0 t") * 2,
        # Exons that are named by their place, beside CDS rows and without them
        rows("c . initial 1 30 . + 0 t", "c . CDS 1 30 . + 0 t", "c . CDS 61 90 . + 0 t"),
        rows("c . First 1 30 . + 0 t", "c . Terminal 61 90 . + 0 t"),
        rows("c . Einit 1 30 . + . t", "c . Exon 61 90 . + . t"),
    ],
)
def test_one_transcript_stays_one(tmp_path, text):
    assert exons(read(tmp_path, text)) == [((0, 30), (60, 90))]


def test_overlapping_transcripts_with_one_id_are_told_apart_by_order_or_refused(tmp_path):
    first = ["c . mRNA 1 90 . + . ID=t", "c . CDS 1 31 . + 0 t", "c . CDS 62 90 . + 2 t"]
    second = ["c . mRNA 1 90 . + . ID=t", "c . CDS 1 30 . + 0 t", "c . CDS 52 90 . + 0 t"]
    found = read(tmp_path, rows(*first, *second))
    assert exons(found) == [((0, 30), (51, 90)), ((0, 31), (61, 90))]
    assert gene_count(found) == 1
    for ambiguous in (sorted(first + second), first[1:] + second[1:]):
        with pytest.raises(InputError, match=r"line \d: overlapping transcripts share the ID 't'"):
            read(tmp_path, rows(*ambiguous))


def test_the_gene_id_chooses_among_overlapping_transcript_rows(tmp_path):
    text = rows(
        f"c . transcript 1 300 . + . {gtf('a', 't')}",
        f"c . CDS 1 30 . + 0 {gtf('a', 't')}",
        f"c . transcript 101 400 . + . {gtf('b', 't')}",
        f"c . CDS 101 130 . + 0 {gtf('b', 't')}",
        f"c . CDS 271 300 . + 0 {gtf('a', 't')}",
        f"c . CDS 371 400 . + 0 {gtf('b', 't')}",
    )
    assert [(found.gene, found.exons) for found in read(tmp_path, text)] == [
        ("a", ((0, 30), (270, 300))),
        ("b", ((100, 130), (370, 400))),
    ]


def test_two_starts_of_one_mrna_are_isoforms(tmp_path):
    text = rows("c . CDS 1 90 . + 0 ID=a;Parent=t", "c . CDS 31 90 . + 0 ID=b;Parent=t")
    found = read(tmp_path, text)
    assert [(transcript.name, transcript.start) for transcript in found] == [("a", 0), ("b", 30)]
    assert gene_count(found) == 1


@pytest.mark.parametrize("column", [".", "Parent=", gtf("", "")])
def test_rows_that_nothing_groups_are_refused(tmp_path, column):
    with pytest.raises(InputError, match="line 1: column 9 does not say"):
        read(tmp_path, near(column), far(column))


@pytest.mark.parametrize("column", ["Parent={0}", "{0}", gtf("{0}", "{0}"), gtf("", "{0}")])
def test_isoforms_without_a_gene_id_are_one_gene_if_they_share_coding_bases(tmp_path, column):
    found = read(
        tmp_path,
        near(column.format("a")),
        rows("c . CDS 34 57 . + 0 " + column.format("nested")),
        rows("c . CDS 100 150 . + 0 " + column.format("b")),
        rows("c . CDS 100 150 . - 0 " + column.format("antisense")),
        rows("c . CDS 151 180 . + 0 " + column.format("touching")),
    )
    genes = {transcript.name: transcript.gene for transcript in found}
    assert genes.pop("b") == "a"
    assert list(genes) == list(genes.values())


def test_a_gene_id_is_believed_unless_the_file_shows_that_it_is_reused(tmp_path):
    ends = near(gtf("g", "t1")) + far(gtf("g", "t2"))
    inner = rows(f"c . CDS 501 530 . + 0 {gtf('h', 't3')}")
    gene_row = rows('c . gene 1 9900 . + . gene_id "g";')
    assert gene_count(read(tmp_path, ends)) == 1
    assert gene_count(read(tmp_path, ends, inner)) == 3
    assert gene_count(read(tmp_path, gene_row, ends, inner)) == 2
    antisense = (gene_row + far(gtf("g", "t4"))).replace("+", "-")
    assert gene_count(read(tmp_path, gene_row, ends, antisense)) == 2


def test_what_is_left_out_is_counted(tmp_path, caplog):
    others = rows("c . UTR 1 9 . + . t", "c . UTR 200 209 . + . t", "c . stop_codon 5 7 . + 0 u")
    with caplog.at_level(logging.INFO, "phylocrf"):
        read(tmp_path, near("t"), near("t"), others, "n\tc\t-\t0\t9\t9\t9\t1\t0,\t9,\n")
    assert "3 rows without coding sequence (2 UTR, 1 non-coding transcript)" in caplog.text
    assert "2 repeated coding rows" in caplog.text
    assert "1 stop codon rows without a CDS" in caplog.text


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("LOCUS       c   9 bp    DNA\n", "a GenBank record"),
        ("ID   c; SV 1; linear\n", "an EMBL record"),
        ("#taf version:1\nAC ; i 0 a.c 0 + 100\n", "a TAF alignment"),
        ("9\t0\t0\t0\t0\t0\t0\t0\t+\tq\t9\t0\t9\tc\t99\t0\t9\t1\t9,\t0,\t0,\n", "PSL"),
        ("##fileformat=VCFv4.2\nc\t5\t.\tA\tC\t9\tPASS\tDP=3\n", "VCF"),
        ("c\t0\t9\tname\t0\t+\n", "BED without blocks"),
        (">c\nACGT\n", "FASTA"),
        ("<!DOCTYPE html>\n", "a web page"),
    ],
)
def test_other_formats_are_named(tmp_path, text, name):
    with pytest.raises(InputError, match=f"this is {name}"):
        read(tmp_path, text)
