"""Aligned reads as evidence."""

import gzip

import numpy as np
import pysam
import pytest

import phylocrf
from phylocrf import InputError
from phylocrf.io.evidence import bam, reads
from tests.helpers import write

GENES = 24
# Each gene has 100 bases, an intron of 100, and 120 more. The odd ones are on the minus strand.
TEXT = "".join(
    f"{'A' * 100}{'CT' if n % 2 else 'GT'}{'A' * 96}{'AC' if n % 2 else 'AG'}{'A' * 120}"
    for n in range(GENES)
)
HEADER = f"@HD\tVN:1.6\n@SQ\tSN:s\tLN:{len(TEXT)}\n@SQ\tSN:empty\tLN:50\n"


def row(start, cigar="20M100N20M", flag=0, quality=60, tags=""):
    return f"r\t{flag}\ts\t{start + 1}\t{quality}\t{cigar}\t*\t0\t0\t*\t*{tags}\n"


@pytest.fixture
def genome(tmp_path):
    return write(tmp_path, "g.fa", f">s\n{TEXT}\n>empty\n{'C' * 50}\n")


def read(rows, genome, kind):
    found = phylocrf.read_evidence(write(genome.parent, "r.sam", HEADER + rows), genome=genome)
    return [(each.start, each.end, each.strand, each.score) for each in found if each.kind == kind]


def test_junctions_count_only_what_a_read_is_worth(genome):
    rows = [
        row(80),
        row(80, "3S5M2D13M100N4M1I16M", flag=16),
        row(80, quality=3, tags="\tNH:i:4"),
        row(80, quality=0),
        *(row(80, flag=flag) for flag in (0x100, 0x200, 0x400)),
        row(80, "20M100N220M100N20M"),  # a long read
        row(30, "10M30N10M"),
    ]
    expected = [(40, 70, ".", 1), (100, 200, "+", 3.75), (420, 520, "-", 1)]
    assert read("".join(rows), genome, "intron") == expected


@pytest.mark.parametrize(
    ("flags", "strands"),
    [((0, 16), "+-"), ((16, 0), "+-"), ((0x41, 0x51, 0x91, 0x81), "+-"), ((0, 0), "..")],
    ids=["as the RNA", "against it", "either read of a pair", "not stranded"],
)
def test_coverage_has_a_strand_if_the_library_has(flags, strands, genome):
    rows = "".join(row(320 * n + 32, "68M100N24M", flags[n % len(flags)]) for n in range(GENES))
    assert read(rows, genome, "transcribed")[:4] == [
        (32, 96, strands[0], 1),
        (192, 224, strands[0], 1),
        (352, 416, strands[1], 1),
        (512, 544, strands[1], 1),
    ]


def test_coverage_does_not_change_with_the_depth(genome):
    rows = row(0, "320M") + row(0, "64M") * 3
    assert read(rows, genome, "transcribed") == [(0, 64, ".", 4), (64, 320, ".", 1)]
    assert read(rows * 7, genome, "transcribed") == read(rows, genome, "transcribed")


def converted(genome, rows, mode):
    path = genome.parent / f"reads.{mode}"
    with (
        pysam.AlignmentFile(write(genome.parent, "in.sam", HEADER + rows)) as sam,
        pysam.AlignmentFile(path, mode, template=sam, reference_filename=str(genome)) as output,
    ):
        for each in sam:
            each.query_sequence = "A" * each.infer_query_length()
            output.write(each)
    return path


@pytest.mark.parametrize("mode", ["wb", "wc"], ids=["BAM", "CRAM"])
def test_any_format_order_and_batch_give_the_same(mode, genome, monkeypatch):
    random = np.random.default_rng(0)
    rows = [
        row(320 * n + 80, flag=16 * flip) for n, flip in random.integers([GENES, 2], size=(99, 2))
    ]
    sam = write(genome.parent, "r.sam", HEADER + "".join(sorted(rows)))
    expected = list(phylocrf.read_evidence(sam, genome=genome))
    path = converted(genome, "".join(rows), mode)
    moved = genome.rename(genome.with_name("moved.fa"))  # A CRAM file must not look for it.
    monkeypatch.setattr(reads, "_BATCH", 7)
    assert list(phylocrf.read_evidence(path, genome=moved)) == expected


def test_damaged_reads_and_those_of_another_assembly_are_refused(genome, run):
    whole = converted(genome, row(80) * 50, "wb").read_bytes()
    cut = write(genome.parent, "cut.bam", whole[:-40])
    assert "truncated" in run("inspect", "--as-evidence", cut, status=1).stderr
    with pytest.raises(InputError, match="damaged"):
        read(row(80) + "r\t0\ts\tx\n", genome, "intron")
    with pytest.raises(InputError, match="with its header"):
        phylocrf.read_evidence(write(genome.parent, "bare.sam", row(80)))
    with pytest.raises(InputError, match="different assemblies"):
        read(row(80), write(genome.parent, "other.fa", f">s\n{TEXT}A\n"), "intron")


def test_the_parser_agrees_with_pysam(genome, monkeypatch):
    random = np.random.default_rng(0)
    others = ["", "\tXZ:Z:NHi", "\tXB:B:s,1,2,3", "\tXA:A:x\tXF:f:0.5\tXH:H:1A", "\tXI:i:70000"]
    rows = []
    for _ in range(200):
        steps = [f"{random.integers(1, 40)}{random.choice(list('MIDN=X'))}" for _ in range(6)]
        tags = f"{random.choice(others)}\tNH:i:{random.choice([1, 2, 5, 300])}"
        rows.append(row(random.integers(3000), f"2H3S9M{''.join(steps)}", quality=1, tags=tags))
    path = converted(genome, "".join(rows), "wb")

    expected = []
    with pysam.AlignmentFile(path) as opened:
        for each in opened:
            blocks = [list(each.get_blocks()[0])]
            for start, end in each.get_blocks()[1:]:
                blocks += [[start, end]] * (start - blocks[-1][1] >= 20)
                blocks[-1][1] = end
            expected += [(*block, max(60 // each.get_tag("NH"), 1)) for block in blocks]
    monkeypatch.setattr(bam, "_PIECE", 100)
    with gzip.open(path) as stream:
        assert bam.read_header(stream) == (["s", "empty"], [len(TEXT), 50])
        batches = list(bam.read_blocks(stream, 2, np.zeros(2**16, int)))
    assert [row for b in batches for row in zip(b.start, b.end, b.weight, strict=True)] == expected


def test_damage_anywhere_in_a_bam_stream_gives_a_result_or_a_message(genome):
    whole = gzip.decompress(
        converted(genome, row(80, quality=0, tags="\tNH:i:2") * 3, "wb").read_bytes()
    )
    refused = 0
    for at in range(4, len(whole), 3):
        for damaged in (whole[:at], whole[:at] + b"\xff" + whole[at + 1 :]):
            try:
                phylocrf.read_evidence(write(genome.parent, "d.bam", damaged))
            except InputError:
                refused += 1
    assert refused > len(whole) // 3
