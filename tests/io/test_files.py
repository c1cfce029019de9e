import gzip
import zipfile

import pytest

from phylocrf import InputError, PhyloCRFError
from phylocrf.io.files import all_or_none, open_output, read_text


def write(path, text):
    with open_output(path) as stream:
        stream.write(text)


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize("suffix", ["txt", "gz", "bz2", "xz", "zst"])
def test_text_survives_every_compression(tmp_path, suffix):
    write(tmp_path / f"a.{suffix}", "gène\n")
    assert read_text(tmp_path / f"a.{suffix}") == "gène\n"


def test_outputs_appear_together(tmp_path):
    write(tmp_path / "a", "old")
    with all_or_none():
        write(tmp_path / "a", "new")
        with all_or_none():
            write(tmp_path / "b", "new")
        assert (tmp_path / "a").read_text() == "old"
        assert not (tmp_path / "b").exists()
    assert contents(tmp_path) == {"a": "new", "b": "new"}


def test_a_failure_in_the_last_output_keeps_the_earlier_files(tmp_path):
    write(tmp_path / "a", "old")
    with pytest.raises(PhyloCRFError, match="cannot write"), all_or_none():
        write(tmp_path / "a", "new")
        write(tmp_path / "missing" / "b", "new")
    assert contents(tmp_path) == {"a": "old"}


def test_a_failure_in_renaming_is_undone(tmp_path):
    write(tmp_path / "a", "old")
    with pytest.raises(PhyloCRFError, match="it is a folder"), all_or_none():
        for name in "abc":
            write(tmp_path / name, "new")
        (tmp_path / "c").mkdir()
    assert contents(tmp_path) == {"a": "old"}


@pytest.mark.parametrize(
    ("head", "name"),
    [
        (gzip.compress(b"BAM\x01\0\0\0\0"), "BAM"),
        (b"CRAM\x03\x00", "CRAM"),
        (b"\x43\x27\x41\x1a\0\0\0\0", "2bit"),
        (b"\x1a\x41\x27\x43\0\0\0\0", "2bit"),
        (b"\xeb\xf2\x89\x87\x04\0", "bigBed"),
        (b"\x89HDF\r\n\x1a\n\0", "HAL"),
        ("chr1".encode("utf-16"), "UTF-16"),
        (b"\x01\x02\0", "binary"),
    ],
)
def test_binary_formats_are_named(tmp_path, head, name):
    (tmp_path / "data").write_bytes(head)
    with pytest.raises(InputError, match=f"this is (a )?{name}"):
        read_text(tmp_path / "data")


def test_a_spreadsheet_is_named(tmp_path):
    with zipfile.ZipFile(tmp_path / "data", "w") as sheet:
        sheet.writestr("[Content_Types].xml", "")
    with pytest.raises(InputError, match="Excel"):
        read_text(tmp_path / "data")


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_damaged_compressed_data_are_refused(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    write(path, "".join(map(str, range(5000))))
    data = path.read_bytes()
    path.write_bytes(data[:12] + b"\xff" * 60 + data[72:])
    with pytest.raises(InputError, match=r"damaged|truncated"):
        read_text(path)
