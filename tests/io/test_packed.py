"""Packing replaces only a store, whole or not at all, and renames once."""

import json
import resource

import numpy as np
import pytest
import zarr

import phylocrf
from phylocrf import InputError
from phylocrf.data.alphabet import decode
from phylocrf.io.packed import writer
from phylocrf.sources import packing
from tests.helpers import TEST_ALIGNMENT, write

TEXT = """a
s t.c1 0 4 + 4 AAAA
s a.x 0 4 + 9 AAAC
s b.x 0 4 + 9 AAAG

a
s t.c2 0 5 + 5 CCCCC
s a.x 4 5 + 9 CCCCT
"""


@pytest.fixture
def maf(tmp_path):
    return write(tmp_path, "a.maf", TEXT)


def files_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def contents(genome):
    return {
        (sequence, species): decode(row)
        for sequence in genome.lengths
        for species, row in zip(genome.species, genome[sequence, :].bases, strict=True)
    }


def test_a_store_gives_the_windows_of_its_alignment(tmp_path, monkeypatch):
    monkeypatch.setattr(packing, "_TILE_CELLS", 400_000)
    phylocrf.pack(TEST_ALIGNMENT, tmp_path / "store")
    ours = phylocrf.open_alignment(tmp_path / "store")
    theirs = phylocrf.open_alignment(TEST_ALIGNMENT)
    for span in (slice(None), slice(500_000, 500_100), slice(7, 7)):
        for name in ("bases", "insertions", "masked"):
            expected = getattr(theirs["chr_10", span], name)
            np.testing.assert_array_equal(getattr(ours["chr_10", span], name), expected)


def other_zarr(maf, path):
    zarr.create_array(str(path), data=np.arange(9))


def store_with_notes(maf, path):
    phylocrf.pack(maf, path)
    write(path, "c/notes.txt", "mine")


def plain_folder(maf, path):
    path.mkdir()
    write(path, "notes.txt", "mine")


def plain_file(maf, path):
    path.write_text("mine")


@pytest.mark.parametrize("make", [other_zarr, store_with_notes, plain_folder, plain_file])
def test_nothing_but_a_store_is_replaced(tmp_path, maf, make):
    make(maf, tmp_path / "out")
    before = files_in(tmp_path)
    with pytest.raises(InputError, match="choose another name"):
        phylocrf.pack(maf, tmp_path / "out")
    assert files_in(tmp_path) == before


def test_a_store_is_replaced_but_not_by_itself(tmp_path, maf):
    phylocrf.pack(maf, tmp_path / "out")
    phylocrf.pack(maf, tmp_path / "out", target="a")
    assert phylocrf.open_alignment(tmp_path / "out").species[0] == "a"
    with pytest.raises(InputError, match="also an input"):
        phylocrf.pack(tmp_path / "out", tmp_path / "out")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.maf", "out"]


def test_a_full_disk_leaves_the_old_store(tmp_path, maf, run):
    phylocrf.pack(maf, tmp_path / "out")
    before = files_in(tmp_path)

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    arguments = ["pack", "-q", "--alignment", TEST_ALIGNMENT, "-o", "out"]
    phylocrf.pack(TEST_ALIGNMENT, tmp_path.parent / "compiled")  # The limit would stop the cache.
    done = run(*arguments, status=1, preexec_fn=limit_file_size)
    assert done.stderr == "phylocrf: error: cannot write out: File too large\n"
    assert files_in(tmp_path) == before


def test_an_interruption_leaves_the_old_store(tmp_path, maf, monkeypatch):
    phylocrf.pack(maf, tmp_path / "out")
    before = files_in(tmp_path)
    move_to_files = writer._move_to_files

    def interrupt(*arguments):
        move_to_files(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(writer, "_move_to_files", interrupt)
    with pytest.raises(KeyboardInterrupt):
        phylocrf.pack(maf, tmp_path / "out", target="a")
    assert files_in(tmp_path) == before


@pytest.mark.parametrize(
    "rename",
    [
        {"c1": "c2", "c2": "c3"},
        {"c1": "c2", "c2": "c1", "a": "b", "b": "a"},
        {"t.c1": "t.c2", "c2": "c3"},
    ],
)
@pytest.mark.parametrize("when", ["packing", "reading", "both", "packing twice and reading"])
def test_names_are_renamed_once(tmp_path, maf, rename, when):
    store = tmp_path / "store"
    phylocrf.pack(maf, store, rename=None if when == "reading" else rename)
    if "twice" in when:
        phylocrf.pack(store, tmp_path / "again")
        store = tmp_path / "again"
    opened = phylocrf.open_alignment(store, rename=None if when == "packing" else rename)
    assert contents(opened) == contents(phylocrf.open_alignment(maf, rename=rename))


def test_a_second_map_applies_to_the_stored_names(tmp_path, maf):
    store = tmp_path / "store"
    phylocrf.pack(maf, store, rename={"c1": "one"})
    assert phylocrf.open_alignment(store, rename={"one": "I"}).lengths == {"I": 4, "c2": 5}
    with pytest.raises(InputError, match="c1 was renamed to one when this store was packed"):
        phylocrf.open_alignment(store, rename={"c1": "I"})
    with pytest.raises(InputError, match="would both be c2"):
        phylocrf.open_alignment(store, rename={"one": "c2"})


def edit_attributes(store, **changes):
    metadata = json.loads((store / "zarr.json").read_text())
    metadata["attributes"].update(changes)
    write(store, "zarr.json", json.dumps(metadata))


def test_a_store_that_recorded_no_map_refuses_a_chain_of_names(tmp_path, maf):
    store = tmp_path / "store"
    phylocrf.pack(maf, store)
    edit_attributes(store, renamed=None)
    assert phylocrf.open_alignment(store, rename={"c1": "I"}).lengths == {"I": 4, "c2": 5}
    with pytest.raises(InputError, match="c2 as both an old and a new name"):
        phylocrf.open_alignment(store, rename={"c1": "c2", "c2": "c3"})


@pytest.mark.parametrize(
    "changes",
    [{"species": ["t"]}, {"covered": [["c1", 0, 4]]}, {"lengths": {"c1": 4}}, {"renamed": 3}],
)
def test_attributes_that_do_not_fit_the_array_are_refused(tmp_path, maf, changes):
    phylocrf.pack(maf, tmp_path / "store")
    edit_attributes(tmp_path / "store", **changes)
    with pytest.raises(InputError, match="damaged"):
        phylocrf.open_alignment(tmp_path / "store")
