"""Libraries that only some commands need."""

import importlib
from typing import Any

from phylocrf.data.errors import PhyloCRFError


def require(module: str, extra: str, otherwise: str = "") -> Any:
    """Import a module, or say which of phylocrf's extras brings it, and how to do without."""
    try:
        return importlib.import_module(module)
    except ImportError:
        package = module.partition(".")[0]
        remedy = f"in phylocrf's source folder, run: pip install '.[{extra}]'"
        raise PhyloCRFError(f"this needs {package}; {remedy}{otherwise}") from None
