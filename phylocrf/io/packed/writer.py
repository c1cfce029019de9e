"""Writing a store whole, and never over anything but an earlier store."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from phylocrf.data.errors import InputError, some_of
from phylocrf.data.window import Window
from phylocrf.io.extras import require
from phylocrf.io.files import FilePath, replacing
from phylocrf.io.packed.layout import EXTRA_SHIFT, METADATA_FILE, Contents, read_attributes

_CHUNK_CELLS = 2**20
_NARROWEST_CHUNK = 4096
_NO_CELL = 255  # No real cell has this value, so a lost chunk is noticed.
_STORE_FOLDERS = ("c", "c/0")
_STORE_FILE = re.compile(rf"{re.escape(METADATA_FILE)}|c/0/\d+")


def check_replaceable(path: FilePath) -> None:
    """Refuse a path at which writing a store would delete something that is not a store."""
    if path == "-":
        raise InputError("a packed store is a folder, so it cannot go to standard output")
    folder = Path(path)
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if read_attributes(folder) is None:
        raise InputError("this exists and is not a packed alignment; choose another name", path)
    others = sorted(
        name
        for entry in folder.rglob("*")
        if not _belongs_to_store(entry, name := entry.relative_to(folder).as_posix())
    )
    if others:
        raise InputError(
            f"this store also holds {some_of(others, 3)}, which packing again would delete;"
            " move that away, or choose another name",
            path,
        )


def write_packed(path: FilePath, contents: Contents, windows: Iterable[Window]) -> None:
    """`windows` are the covered regions' columns, in order, in pieces of any size."""
    zarr = require("zarr", "pack")
    species_count = len(contents.species)
    width = max(_CHUNK_CELLS // species_count, _NARROWEST_CHUNK)
    # Zarr's own threads would go on writing after an error or a signal, into the folder that is
    # being removed. So it only encodes, and this thread writes the files.
    encoded: dict[str, Any] = {}
    array = zarr.create_array(
        zarr.storage.MemoryStore(encoded),
        shape=contents.shape,
        chunks=(species_count, width),
        dtype="uint8",
        fill_value=_NO_CELL,
        compressors=zarr.codecs.ZstdCodec(level=3, checksum=True),
        attributes=contents.attributes(),
    )
    with replacing(path) as draft:
        draft.mkdir()
        written = 0
        for cells in _in_whole_chunks(windows, width):
            array[:, written : written + cells.shape[1]] = cells
            written += cells.shape[1]
            _move_to_files(encoded, draft)
        check_replaceable(path)  # Packing is slow enough for something to have appeared there.


def _belongs_to_store(entry: Path, name: str) -> bool:
    return name in _STORE_FOLDERS if entry.is_dir() else bool(_STORE_FILE.fullmatch(name))


def _in_whole_chunks(windows: Iterable[Window], width: int) -> Iterator[np.ndarray]:
    """The windows' cells, cut only at multiples of `width`."""
    pending = []
    pending_columns = 0
    for window in windows:
        cells = window.bases | window.insertions << EXTRA_SHIFT
        cells[0] |= window.masked.view(np.uint8) << EXTRA_SHIFT
        pending.append(cells)
        pending_columns += len(window)
        if pending_columns >= width:
            joined = np.hstack(pending)
            cut = pending_columns - pending_columns % width
            yield joined[:, :cut]
            pending = [joined[:, cut:]]
            pending_columns -= cut
    if pending_columns:
        yield np.hstack(pending)


def _move_to_files(encoded: dict[str, Any], folder: Path) -> None:
    while encoded:
        key, buffer = encoded.popitem()
        (folder / key).parent.mkdir(parents=True, exist_ok=True)
        (folder / key).write_bytes(buffer.to_bytes())
