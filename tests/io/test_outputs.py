"""What is written must be valid, and other tools must find the names in it."""

import io
import resource
import subprocess
import sys

import numpy as np
import pytest

from phylocrf import InputError, Region, Transcript, read_annotation
from phylocrf.io import bigwig
from phylocrf.io.gff import write_gtf
from phylocrf.io.tracks import Segment, write_bed, write_track
from tests.helpers import ROOT, write


def written(writer, item):
    stream = io.StringIO()
    writer([item], stream)
    return stream.getvalue()


@pytest.mark.parametrize("name", ["HG1#1#chr1", "a|b,c=d;e", "50%", "ctg(1)/é"])
def test_gtf_and_bed_keep_sequence_names_as_they_are(tmp_path, name):
    gene = Transcript(name, "+", ((0, 9),), name="a,b=c", gene="g")
    gtf = written(write_gtf, gene)
    assert gtf.startswith(f"{name}\t")
    assert 'transcript_id "a,b=c";' in gtf
    assert read_annotation(write(tmp_path, "out", gtf)) == [gene]
    assert written(write_bed, Segment(Region(name, 0, 9), "x", 0.5)) == f"{name}\t0\t9\tx\t500\n"


@pytest.mark.parametrize("name", ["a\tb", "a\nb", "a b", "#a", "=SUM(1)", "a%09b"])
def test_names_cannot_break_a_row(tmp_path, name):
    gene = Transcript(name, "+", ((0, 9),), name=name, gene="g")
    assert read_annotation(write(tmp_path, "out", written(write_gtf, gene))) == [gene]
    bed = written(write_bed, Segment(Region(name, 0, 9), name, 0.5))
    assert len(bed.split()) == 5
    assert bed[0] not in "#="
    write_track([(Region(name, 0, 1), np.ones(1))], tmp_path / "out.wig", {name: 1})
    assert len((tmp_path / "out.wig").read_text().split()) == 5


def test_gtf_splits_a_codon_that_an_intron_splits():
    gene = Transcript("c", "-", ((0, 2), (10, 19), (30, 31)), name="t", gene="g")
    rows = [line.split("\t") for line in written(write_gtf, gene).splitlines()]
    assert [(row[2], row[3], row[4], row[7]) for row in rows if row[7] != "."] == [
        ("start_codon", "31", "31", "0"),
        ("start_codon", "18", "19", "2"),
        ("CDS", "12", "19", "2"),
        ("CDS", "31", "31", "0"),
        ("stop_codon", "11", "11", "0"),
        ("stop_codon", "1", "2", "2"),
    ]


def test_bigwig_has_the_values_and_refuses_too_many_sequences(tmp_path, monkeypatch):
    pybigtools = pytest.importorskip("pybigtools")
    monkeypatch.setattr(bigwig, "MOST_SEQUENCES", 2)
    lengths = dict.fromkeys("abc", 9)
    pieces = [(Region(name, 2, 5), np.array([0.25, 0.25, 0])) for name in lengths]
    write_track(pieces[:2], tmp_path / "out.bw", lengths)
    with pytest.raises(InputError, match="at most 2 sequences; write wig"):
        write_track(pieces, tmp_path / "out.bw", lengths)
    assert [path.name for path in tmp_path.iterdir()] == ["out.bw"]
    track = pybigtools.open(str(tmp_path / "out.bw"))
    assert list(track.records("b")) == [(2, 4, 0.25), (4, 5, 0)]


WRITE_A_TRACK = """
import sys, numpy as np, phylocrf
from phylocrf.io.tracks import write_track

def pieces():
    print("computing", file=sys.stderr)
    yield phylocrf.Region("c", 0, 30_000), np.random.default_rng(0).random(30_000)

try:
    write_track(pieces(), sys.argv[1], {"c": 30_000})
except phylocrf.PhyloCRFError as error:
    sys.exit(str(error))
"""


@pytest.mark.parametrize("room", [100, 20_000])  # The library fails in two ways.
def test_a_full_disk_gives_one_line_and_no_bigwig(tmp_path, room):
    pytest.importorskip("pybigtools")
    path = tmp_path / "out.bw"
    done = subprocess.run(
        [sys.executable, "-B", "-c", WRITE_A_TRACK, path],
        cwd=ROOT,
        capture_output=True,
        text=True,
        check=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    *progress, message = done.stderr.splitlines()
    assert message == f"cannot write {path}: File too large"
    assert progress == ["computing"] or (room == 100 and not progress)
    assert list(tmp_path.iterdir()) == []
