"""A JSON header and named arrays in one zip file, which numpy reads without running any code."""

import io
import json
import zipfile
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from phylocrf.data.errors import InputError
from phylocrf.io.files import FilePath, open_input, open_output

LARGEST_ARCHIVE = 2**30  # bytes, unpacked
_HEADER = "header.json"
_ZIP_SIGNATURE = b"PK"
_PIECE = 2**24  # bytes; asking for the limit at once would allocate it


class Archive(NamedTuple):
    header: dict[str, Any]
    arrays: dict[str, np.ndarray]


def write_archive(
    path: FilePath,
    header: Mapping[str, Any],
    arrays: Mapping[str, np.ndarray],
    compress: bool = True,
) -> None:
    """Equal contents give equal bytes."""
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        # A bare ZipInfo has a fixed date.
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, indent=1), method)
        for name, array in arrays.items():
            entry = io.BytesIO()
            np.save(entry, array, allow_pickle=False)
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), entry.getvalue(), method)
    with open_output(path, "wb") as stream:
        stream.write(packed.getvalue())


def read_archive(path: FilePath) -> Archive:
    """Read from a file or a pipe."""
    with open_input(path) as stream:
        if stream.read(len(_ZIP_SIGNATURE)) != _ZIP_SIGNATURE:
            raise InputError("this is not a phylocrf model", path)
        pieces = [stream.read(_PIECE) for _ in range(LARGEST_ARCHIVE // _PIECE)]
    packed = io.BytesIO(b"".join([_ZIP_SIGNATURE, *pieces]))
    try:
        with zipfile.ZipFile(packed) as archive:
            return _unpack(archive, path)
    except InputError, MemoryError:
        raise
    except Exception as error:  # zipfile, zlib, json and numpy each have several of their own.
        raise InputError(f"the model is damaged or cut short ({error})", path) from None


def _unpack(archive: zipfile.ZipFile, path: FilePath) -> Archive:
    if _HEADER not in archive.namelist():
        raise InputError("this zip archive is not a phylocrf model", path)
    if sum(entry.file_size for entry in archive.infolist()) > LARGEST_ARCHIVE:
        raise InputError("the model is over the limit of 1 GB", path)
    header = dict(json.loads(archive.read(_HEADER)))
    arrays = {
        name.removesuffix(".npy"): _parse_array(archive.read(name))
        for name in archive.namelist()
        if name != _HEADER
    }
    return Archive(header, arrays)


def _parse_array(data: bytes) -> np.ndarray:
    """Unlike np.load, this cannot be made to allocate more than the file holds."""
    stream = io.BytesIO(data)
    np.lib.format.read_magic(stream)
    shape, by_column, dtype = np.lib.format.read_array_header_1_0(stream)
    values = np.frombuffer(data, dtype, offset=stream.tell())
    return values.reshape(shape, order="F" if by_column else "C")
