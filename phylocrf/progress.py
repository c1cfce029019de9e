"""Telling the user what is going on. All of it is silent unless the logger is set to INFO."""

import logging
import sys
import threading
from collections.abc import Iterable

lazy from rich import console, progress

log = logging.getLogger("phylocrf")


def track[Item](items: Iterable[Item], total: int | None, description: str) -> Iterable[Item]:
    """Show a progress bar while iterating, on a terminal only."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    is_terminal = sys.stderr is not None and sys.stderr.isatty()
    if not (log.isEnabledFor(logging.INFO) and is_terminal and is_main_thread):
        return items
    terminal = console.Console(stderr=True)
    return progress.track(items, description, total=total, console=terminal, transient=True)
