"""Writing bigWig with pybigtools, which reports failures by printing and not by raising."""

import os
import threading
from collections.abc import Iterable, Iterator, Mapping
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from phylocrf.data.errors import InputError, PhyloCRFError
from phylocrf.data.region import Region
from phylocrf.io.extras import require
from phylocrf.io.files import FilePath, replacing

MOST_SEQUENCES = 2**16 - 1  # The library lists them in one node, whose count has 16 bits.
_LONGEST_SEQUENCE = 2**32 - 1
_SIGNATURE = (0x888FFC26).to_bytes(4, "little")  # at both ends of a finished file
_STANDARD_ERROR = 2

Run = tuple[str, int, int, float]  # sequence, start, end and value, as the library takes them


def bigwig_library() -> Any:
    otherwise = " (if it has no build for this Python, use wig or bedGraph)"
    return require("pybigtools", "bigwig", otherwise)


def write_bigwig(
    pieces: Iterable[tuple[Region, np.ndarray]], path: FilePath, lengths: Mapping[str, int]
) -> None:
    """Write a value for each position of some regions. Those of one sequence come in order."""
    library = bigwig_library()
    runs = _Runs(_within_limits(pieces, path, lengths))
    sizes = {name: length for name, length in lengths.items() if length <= _LONGEST_SEQUENCE}
    with replacing(path) as draft:
        staged = draft.with_name(f"{draft.name}.bw")  # The library goes by the suffix.
        try:
            staged.touch()
            try:
                runs.silence.start()
                library.open(str(staged), "w").write(sizes, iter(runs))
            except BaseException as error:
                # A panic of Rust has no class that can be imported. The file will be unfinished.
                if type(error).__name__ != "PanicException":
                    raise
            finally:
                runs.silence.stop()
            if runs.failure:
                raise runs.failure
            _require_finished(staged, path)
            staged.replace(draft)
        finally:
            staged.unlink(missing_ok=True)


def _within_limits(
    pieces: Iterable[tuple[Region, np.ndarray]], path: FilePath, lengths: Mapping[str, int]
) -> Iterator[tuple[Region, np.ndarray]]:
    advice = "write wig, or choose fewer regions"
    written = set()
    for region, values in pieces:
        written.add(region.sequence)
        if len(written) > MOST_SEQUENCES:
            problem = f"bigWig can be written for at most {MOST_SEQUENCES:,} sequences"
            raise InputError(f"{problem}; {advice}", path)
        if lengths[region.sequence] > _LONGEST_SEQUENCE:
            problem = f"{region.sequence} is over bigWig's limit of {_LONGEST_SEQUENCE:,} bases"
            raise InputError(f"{problem}; {advice}", path)
        yield region, values


def _require_finished(staged: Path, path: FilePath) -> None:
    with staged.open("rb+") as stream:
        head = stream.read(len(_SIGNATURE))
        size = stream.seek(0, os.SEEK_END)
        stream.seek(max(size - len(_SIGNATURE), 0))
        if head == stream.read() == _SIGNATURE:
            return
        # Writing more brings out the system's own reason, such as a full disk.
        stream.write(bytes(2**16))
    raise PhyloCRFError(f"cannot write {path}: it was left unfinished (is TMPDIR full?)")


class _Silence:
    """Hides what compiled code prints to standard error, between `start` and `stop`."""

    _one_at_a_time = threading.Lock()

    def __init__(self) -> None:
        self._original: int | None = None

    def start(self) -> None:
        self._one_at_a_time.acquire()
        try:
            self._original = os.dup(_STANDARD_ERROR)
        except OSError:  # It is closed.
            self._one_at_a_time.release()
            return
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), _STANDARD_ERROR)

    def stop(self) -> None:
        if self._original is not None:
            os.dup2(self._original, _STANDARD_ERROR)
            os.close(self._original)
            self._original = None
            self._one_at_a_time.release()


class _Runs:
    """Stretches of equal value. The library would swallow an exception and finish the file."""

    def __init__(self, pieces: Iterable[tuple[Region, np.ndarray]]) -> None:
        self._pieces = pieces
        self.failure: BaseException | None = None
        self.silence = _Silence()

    def __iter__(self) -> Iterator[Run]:
        try:
            # Computing a piece may log or draw a progress bar, which must be seen.
            self.silence.stop()
            for region, values in self._pieces:
                cuts = np.flatnonzero(np.diff(values, prepend=np.nan, append=np.nan))
                edges = (cuts + region.start).tolist()
                self.silence.start()
                yield from zip(
                    repeat(region.sequence), edges, edges[1:], values[cuts[:-1]].tolist()
                )
                self.silence.stop()
            self.silence.start()
        except GeneratorExit:  # The library gave up.
            raise
        except BaseException as error:
            self.failure = error
            self.silence.stop()
            self.silence.start()
