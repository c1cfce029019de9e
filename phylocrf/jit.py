"""The numba policy, in one place.

numba's disk cache does not notice a change in another file, so kernels that call each other share
a file. After changing a constant that another file's kernels read, delete the cache.
"""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba
from numba.core import event

# These two flags are enough to vectorise; full fastmath would turn -inf into NaN.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},
}


def kernel[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Compile on first use. Kernels release the GIL, so a thread pool runs them in parallel."""
    try:
        compiled = numba.njit(cache=True, **_OPTIONS, **options)(function)
    except RuntimeError:  # Nowhere to write a cache.
        return cast(Function, numba.njit(**_OPTIONS, **options)(function))
    if cache := getattr(compiled, "_cache", None):  # None if NUMBA_DISABLE_JIT is set
        _tolerate_full_disk(cache)
        _tolerate_earlier_release(cache)
    return cast(Function, compiled)


def _tolerate_full_disk(cache: Any) -> None:
    """numba fails a call whose code it cannot save. The cache is not worth a run."""
    save = cache.save_overload

    def save_if_possible(*arguments: Any) -> None:
        with suppress(OSError):
            save(*arguments)

    cache.save_overload = save_if_possible


def _tolerate_earlier_release(cache: Any) -> None:
    """numba unpickles an index before it sees that it is stale, and its types may be gone."""
    load = cache._cache_file._load_index

    def load_if_possible() -> dict:
        try:
            return load()
        except AttributeError, ImportError:
            return {}

    cache._cache_file._load_index = load_if_possible


def lean_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that allocates nothing, and so need not count references in its loops."""
    return kernel(function, _nrt=False)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Paste a helper into the kernels that call it."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


def fused[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `inlined`, but done later, by LLVM. That is far quicker to compile for a long helper."""
    options: dict[str, Any] = _OPTIONS | {"forceinline": True, "_nrt": False}
    return cast(Function, numba.njit(**options)(function))


class _CompilingNotice(event.Listener):
    """Tell the user, once, why the first run is slow."""

    shown = False

    def on_start(self, _: object) -> None:
        if not self.shown:
            self.shown = True
            logger = logging.getLogger("phylocrf")
            logger.info("Compiling kernels; later runs will find them cached")

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _CompilingNotice())
