"""A comparative gene finder and PhyloCRF toolkit.

Names are imported on first use, so that `phylocrf --help` does not wait for numba.
"""

import importlib.util
from typing import TYPE_CHECKING, Any

from phylocrf.version import __version__ as __version__

if TYPE_CHECKING:
    from phylocrf.api import *  # noqa: F403


def __getattr__(name: str) -> Any:
    if name.startswith("_") and name != "__all__":
        raise AttributeError(name)
    if importlib.util.find_spec(f"phylocrf.{name}"):  # `from phylocrf import io` asks here first.
        return importlib.import_module(f"phylocrf.{name}")
    # A command needs one verb, and starts sooner without the rest of the library.
    is_verb = importlib.util.find_spec(f"phylocrf.verbs.{name}") is not None
    home = f"phylocrf.verbs.{name}" if is_verb else "phylocrf.api"
    return getattr(importlib.import_module(home), name)


def __dir__() -> list[str]:
    return __getattr__("__all__")
