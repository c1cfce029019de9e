"""Lower case is a soft mask, unless nearly the whole genome has it."""

import json

import numpy as np
import pytest

import phylocrf
from phylocrf.io import soft_mask
from phylocrf.io.genome import Genome
from phylocrf.io.names import Names
from phylocrf.sources.alignments import open_alignment
from tests.helpers import maf_text, write

# Each genome's sequences, and how many bases of the first are masked.
GENOMES = {
    "lower": ({"c": "acgt" * 25, "d": "acgt" * 200}, 0),
    "nearly all lower": ({"c": "acgt" * 20 + "ACGT" * 5, "d": "acgt" * 200}, 0),
    "lower with gaps": ({"c": "acgt" * 25, "d": "N" * 800}, 0),
    "full of repeats": ({"c": "acgt" * 25, "d": "acgt" * 175 + "ACGT" * 25}, 100),
    "masked, with lower-case gaps": ({"c": "acgt" * 25, "d": "n" * 9000 + "ACGT" * 25}, 100),
}
pytestmark = pytest.mark.parametrize(("sequences", "masked"), GENOMES.values(), ids=GENOMES)


def as_maf(folder, sequences):
    blocks = [
        [[f"t.{name}", 0, len(text), "+", len(text), text]] for name, text in sequences.items()
    ]
    return write(folder, "a.maf", maf_text(blocks))


def as_fasta(folder, sequences):
    return write(folder, "g.fa", "".join(f">{name}\n{text}\n" for name, text in sequences.items()))


def test_every_source_gives_the_same_mask(tmp_path, sequences, masked):
    maf = as_maf(tmp_path, sequences)
    fasta = as_fasta(tmp_path, sequences)
    phylocrf.pack(maf, tmp_path / "store", genome=fasta)
    genomes = [
        phylocrf.open_alignment(maf),
        phylocrf.open_alignment(None, target="t", genome=fasta),
        phylocrf.open_alignment(tmp_path / "store"),
        Genome(("t",), open_alignment(maf, "t", ["t"], Names(), sequences={"c"})),
    ]
    for genome in genomes:
        assert genome["c", :].masked.sum() == masked
        assert genome["c", 10:20].masked.sum() == masked // 10
        np.testing.assert_array_equal(genome["c", :].target, [0, 1, 2, 3] * 25)


def test_a_lower_case_alignment_keeps_the_genomes_mask(tmp_path, sequences, masked):
    maf = as_maf(tmp_path, {name: text.lower() for name, text in sequences.items()})
    genome = phylocrf.open_alignment(maf, genome=as_fasta(tmp_path, sequences))
    assert genome["c", :].masked.sum() == masked


def test_a_store_of_the_first_release_is_judged_too(tmp_path, monkeypatch, sequences, masked):
    with monkeypatch.context() as patch:
        patch.setattr(soft_mask, "_MOST_MASKED", 2)
        phylocrf.pack(as_maf(tmp_path, sequences), tmp_path / "store")
    metadata = json.loads((tmp_path / "store/zarr.json").read_text())
    del metadata["attributes"]["mask_checked"]
    write(tmp_path, "store/zarr.json", json.dumps(metadata))
    assert phylocrf.open_alignment(tmp_path / "store")["c", :].masked.sum() == masked
