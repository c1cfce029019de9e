"""Opening inputs, and writing outputs whole or not at all."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from io import BufferedReader, TextIOWrapper
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from xopen import xopen

from phylocrf.data.errors import InputError, PhyloCRFError
from phylocrf.io.signatures import NOT_TEXT, SIGNATURE_LENGTH, describe_binary
lazy from phylocrf.data import checks

FilePath = str | os.PathLike[str]

LONGEST_LINE = 2**24  # of a table or an annotation; alignments and FASTA have their own limits

_STANDARD_INPUT = 0
_LONGEST_DRAFT_STEM = 200  # bytes; leaves room for what is added to it, within the usual 255
_DECOMPRESSION_ERRORS = {
    "zlib": "error",
    "lzma": "LZMAError",
    "isal.isal_zlib": "error",
    "zlib_ng.zlib_ng": "error",
    "zstandard": "ZstdError",
    "backports.zstd": "ZstdError",
    "compression.zstd": "ZstdError",
}


@contextmanager
def open_input(path: FilePath) -> Iterator[BufferedReader]:
    """Open a file or pipe, compressed or not. `-` is standard input."""
    checks.file_path("an input", path)
    try:
        # A stream opened by number has no name, so xopen goes by content and not by suffix.
        descriptor = os.dup(_STANDARD_INPUT) if path == "-" else os.open(path, os.O_RDONLY)
        with os.fdopen(descriptor, "rb") as raw, xopen(raw, "rb", threads=0) as stream:
            yield cast(BufferedReader, stream)
    except EOFError:
        raise InputError("the file is truncated: its compressed data end early", path) from None
    except OSError as error:
        raise InputError(error.strerror or f"damaged compressed data ({error})", path) from None
    except _decompression_errors() as error:
        raise InputError(f"damaged compressed data ({error})", path) from None


def _decompression_errors() -> tuple[type[Exception], ...]:
    """The error classes of the libraries that xopen has loaded, which vary with the platform."""
    return tuple(
        getattr(sys.modules[module], name)
        for module, name in _DECOMPRESSION_ERRORS.items()
        if sys.modules.get(module)
    )


@contextmanager
def open_text(path: FilePath) -> Iterator[IO[str]]:
    """Open an input that must be text."""
    with open_input(path) as stream:
        yield as_text(stream, path)


def as_text(stream: BufferedReader, path: FilePath) -> IO[str]:
    """Decode an input of which nothing has been read yet."""
    require_text(stream.peek(SIGNATURE_LENGTH)[:SIGNATURE_LENGTH], path)
    return TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")


def read_text(path: FilePath, limit: int = LONGEST_LINE) -> str:
    """The whole of a small text file."""
    with open_text(path) as stream:
        text = stream.read(limit + 1)
    if len(text) > limit:
        raise InputError(f"the file is longer than the limit of {limit:,} characters", path)
    require_text(text, path)
    return text


def numbered_lines(path: FilePath, split_sequences: bool = False) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, with their numbers and without the spaces round them.

    With `split_sequences`, a line of letters that is over the limit comes in pieces.
    """
    with open_text(path) as stream:
        number = 1
        while line := stream.readline(LONGEST_LINE):
            if "\0" in line:
                raise InputError(NOT_TEXT, path, number)
            is_cut = len(line) == LONGEST_LINE and not line.endswith("\n")
            if is_cut and not (split_sequences and line.isalpha()):
                raise InputError(f"a line has over {LONGEST_LINE:,} characters", path, number)
            if not line.isspace():
                yield number, line.strip(" \n")
            if not is_cut:
                number += 1


def require_text(text: str | bytes, path: FilePath) -> None:
    """Refuse binary data. Given the first bytes of a file, the message names its format."""
    if isinstance(text, str):
        problem = NOT_TEXT if "\0" in text else None
    else:
        problem = describe_binary(text)
    if problem:
        raise InputError(problem, path)


class _Draft(NamedTuple):
    """An output under a hidden name, beside the place where it belongs."""

    shown: FilePath  # as the user named it
    final: Path
    hidden: Path

    @property
    def previous(self) -> Path:
        """Where what it replaces is kept, until every output is in place."""
        return self.hidden.with_name(f"{self.hidden.name}.old")


_complete_drafts: ContextVar[list[_Draft] | None] = ContextVar("complete_drafts", default=None)


@contextmanager
def all_or_none() -> Iterator[None]:
    """Hold back the outputs that this thread writes in the block until all are complete.

    If the block fails, every earlier file stays as it was. An inner block joins the outer one.
    The outputs cannot be read back inside the block, so checkpoints belong outside it.
    """
    if _complete_drafts.get() is not None:
        yield
        return
    drafts: list[_Draft] = []
    _complete_drafts.set(drafts)
    try:
        yield
        _put_in_place(drafts)
    finally:
        _complete_drafts.set(None)
        for draft in drafts:
            _remove(draft.hidden)


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a path to write. It takes the place of `path` only if the block ends without error."""
    final = Path(checks.file_path("an output", path)).resolve()
    # The end of the name is kept, for the suffix chooses the compression.
    stem = os.fsdecode(os.fsencode(Path(path).name)[-_LONGEST_DRAFT_STEM:])
    hidden = final.parent / f".{secrets.token_hex(4)}.{stem}"
    draft = _Draft(shown=path, final=final, hidden=hidden)
    try:
        with _naming_failures(path):
            yield hidden
            if final.exists():
                shutil.copymode(final, hidden)
        held_back = _complete_drafts.get()
        if held_back is None:
            _put_in_place([draft])
        else:
            held_back.append(draft)
    except BaseException:
        _remove(hidden)
        raise


def _put_in_place(drafts: list[_Draft]) -> None:
    """Rename all of the drafts, or undo the renaming if one fails."""
    with ExitStack() as undo:
        for draft in drafts:
            with _naming_failures(draft.shown):
                if draft.final.is_dir() and not draft.hidden.is_dir():
                    raise IsADirectoryError("it is a folder")
                # The last file needs no way back, so readers never find it missing.
                in_one_step = draft is drafts[-1] and not draft.hidden.is_dir()
                if draft.final.exists() and not in_one_step:
                    draft.final.replace(draft.previous)
                    undo.callback(draft.previous.replace, draft.final)
                draft.hidden.replace(draft.final)
                undo.callback(draft.final.replace, draft.hidden)
        undo.pop_all()
    for draft in drafts:
        _remove(draft.previous)


@contextmanager
def _naming_failures(path: FilePath) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # The reader has had enough, which is no failure to report.
        raise
    except OSError as error:
        raise PhyloCRFError(f"cannot write {path}: {error.strerror or error}") from None


def _remove(path: Path) -> None:
    """Remove a draft, without hiding the error that it is removed for."""
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


@contextmanager
def open_output(path: FilePath, mode: str = "wt") -> Iterator[IO[Any]]:
    """Open an output, compressed if its suffix says so. `-` is standard output."""
    checks.file_path("an output", path)
    if path == "-":
        with _naming_failures("the standard output"):
            yield sys.stdout.buffer if "b" in mode else sys.stdout
            sys.stdout.flush()
    elif _is_stream(path):
        with _naming_failures(path), Path(path).open(mode) as stream:
            yield stream
    else:
        with replacing(path) as draft, xopen(draft, mode, threads=0) as stream:  # type: ignore[call-overload]
            yield stream


def check_outputs(
    outputs: Iterable[FilePath | None], inputs: Iterable[FilePath | None], folders: bool = False
) -> None:
    """Refuse, before any long work, outputs that cannot be written or would destroy an input."""
    taken = {Path(path).resolve(): "an input" for path in inputs if path}
    for path in outputs:
        if path is None or path == "-" or _is_stream(path):
            continue
        final = Path(path).resolve()
        for other, role in taken.items():
            is_inside_store = other in final.parents and (other / "zarr.json").exists()
            if final == other or is_inside_store:
                raise InputError(f"this output is also {role}; choose another name", path)
        if final.is_dir() and not folders:
            raise InputError("this output is a folder; name a file", path)
        if not os.access(final.parent, os.W_OK):
            raise InputError("the folder of this output is missing or read-only", path)
        taken[final] = "another output"


def _is_stream(path: FilePath) -> bool:
    return Path(path).is_fifo() or Path(path).is_char_device()
