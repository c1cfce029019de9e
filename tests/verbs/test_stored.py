"""Models and packed stores: those written by a release open in every later one."""

import json
import shutil
import zipfile

import numpy as np
import pytest

import phylocrf
from phylocrf import InputError
from phylocrf.learning.model_file import FORMAT_VERSION
from tests.helpers import EXAMPLE, ROOT, structures, write

STORED = ROOT / "tests/stored"


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_each_version_opens_and_means_the_same(version, tmp_path):
    # Saving it again shows that nothing was lost on the way to the current version.
    phylocrf.load_model(STORED / f"version{version}.model").save(tmp_path / "again")
    phylocrf.simulate(tmp_path / "again", tmp_path, length=5000)
    has_utrs = version >= 4
    found = phylocrf.predict(tmp_path / "again", alignment=STORED / "version1.zarr", utrs=has_utrs)
    expected = phylocrf.read_annotation(STORED / f"version{version}.gff3")
    assert structures(found) == structures(expected) != []
    assert [gene.utrs for gene in found] == [gene.utrs for gene in expected]
    np.testing.assert_allclose(
        [g.probability for g in found], [g.probability for g in expected], atol=0.002
    )


def rewritten(source, path, **changes):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(
                name,
                json.dumps(json.loads(old.read(name)) | changes)
                if name == "header.json"
                else old.read(name),
            )
    return path


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 99}, "upgrade phylocrf"),
        ({"grammar": {}}, "damaged"),
        ({"target": "nobody"}, "damaged"),
        ({"tree": {"names": ["a", "b"], "parent": [7, -1], "lengths": [1, 0]}}, "damaged"),
        ({"recipe": {"features": {"kmers": {"k": 3}}}}, "damaged"),
        ({"recipe": {"features": {"x": {"type": "os.system"}}}}, "unknown feature type"),
    ],
)
def test_a_changed_model_is_refused(model_file, tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        phylocrf.load_model(rewritten(model_file, tmp_path / "m", **changes))


def test_a_damaged_model_is_refused(model_file, tmp_path):
    data = model_file.read_bytes()
    for damaged in (data[:-100], data[:5000] + bytes(50) + data[5050:], b"text", b""):
        with pytest.raises(InputError, match=r"damaged|not a phylocrf model"):
            phylocrf.load_model(write(tmp_path, "m", damaged))


def test_a_packed_store_holds_the_same_columns(model, tmp_path):
    store = tmp_path / "store"
    for _ in range(2):  # The second replaces the first.
        phylocrf.pack(EXAMPLE["alignment"], store)
    packed, text = (
        phylocrf.open_alignment(path, tree=EXAMPLE["tree"])
        for path in (store, EXAMPLE["alignment"])
    )
    for span in (slice(0, 1_200_000), slice(654_321, 654_999)):
        for array in ("bases", "insertions", "masked"):
            np.testing.assert_array_equal(
                *(getattr(own["chr_7", span], array) for own in (packed, text))
            )
    assert phylocrf.predict(model, alignment=store) == phylocrf.predict(
        model, alignment=EXAMPLE["alignment"]
    )
    assert [path.name for path in tmp_path.iterdir()] == ["store"]


def test_a_damaged_store_is_refused(tmp_path):
    store = shutil.copytree(STORED / "version1.zarr", tmp_path / "store")
    (chunk,) = (path for path in (store / "c").rglob("*") if path.is_file())
    for damage in (lambda: chunk.write_bytes(chunk.read_bytes()[:-9]), chunk.unlink):
        damage()
        with pytest.raises(InputError, match="damaged"):
            phylocrf.predict(STORED / "version1.model", alignment=store)
    with pytest.raises(InputError, match="not a packed alignment"):
        phylocrf.pack(EXAMPLE["alignment"], tmp_path)
