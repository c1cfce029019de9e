"""A projected alignment in a Zarr store, where reading a region costs only its size."""

from phylocrf.io.packed.layout import is_packed
from phylocrf.io.packed.reader import Packed
from phylocrf.io.packed.writer import check_replaceable, write_packed

__all__ = ["Packed", "check_replaceable", "is_packed", "write_packed"]
