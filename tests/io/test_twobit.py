"""A genome in 2bit is the genome in FASTA."""

import gzip
import re
import struct

import pytest

import phylocrf
from phylocrf.io import twobit
from phylocrf.io.fasta import Fasta
from tests.helpers import write
from tests.sequences import columns, write_genome

RECORDS = {"chr1": "NNACGTacgtnnACGGGTTA" * 7 + "C", "chr2": "ACGTA", "chr3": "ttgACNNN"}


def as_twobit(records, order="<", version=0):
    def numbers(*values):
        return struct.pack(f"{order}{len(values)}I", *values)

    def blocks(pattern, text):
        found = list(re.finditer(pattern, text))
        return numbers(len(found), *(run.start() for run in found), *(len(run[0]) for run in found))

    index = numbers(0x1A412743, version, len(records), 0)
    body = b""
    body_start = len(index) + sum(5 + len(name) for name in records)
    for name, text in records.items():
        index += bytes([len(name)]) + name.encode() + numbers(body_start + len(body))
        body += numbers(len(text)) + blocks("[Nn]+", text) + blocks("[a-z]+", text) + numbers(0)
        digits = text.upper().translate(str.maketrans("TCAGN", "01230"))
        body += bytes(int(digits[at : at + 4].ljust(4, "0"), 4) for at in range(0, len(text), 4))
    return index + body


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_bases_gaps_and_mask_equal_the_fastas(tmp_path, monkeypatch, order, compress):
    monkeypatch.setattr(twobit, "_PIECE", 13)
    packed = write(tmp_path, "genome", compress(as_twobit(RECORDS, order)))
    plain = write_genome(tmp_path, "genome.fa", RECORDS)
    opened = phylocrf.open_alignment(genome=packed, target="t")
    assert columns(opened) == columns(phylocrf.open_alignment(genome=plain, target="t"))
    assert opened["chr3", :].masked.tolist() == [True] * 3 + [False] * 5


def test_a_file_cut_anywhere_is_refused(tmp_path):
    whole = as_twobit(RECORDS)
    for length in range(4, len(whole)):
        with pytest.raises(phylocrf.InputError, match="damaged or cut short"):
            Fasta(write(tmp_path, "cut.2bit", whole[:length]))


def test_the_version_with_long_offsets_names_its_converter(tmp_path):
    with pytest.raises(phylocrf.InputError, match="twoBitToFa"):
        Fasta(write(tmp_path, "long.2bit", as_twobit(RECORDS, version=1)))


def test_inspect_knows_it_for_a_genome(tmp_path):
    (described,) = phylocrf.inspect(write(tmp_path, "genome.2bit", as_twobit(RECORDS))).files
    assert described.sequences == {name: len(text) for name, text in RECORDS.items()}
