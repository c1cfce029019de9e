"""One file per command: parse, call the library, print."""

import atexit
import gc
import os
import signal
import sys

import click

from phylocrf.cli import (
    align,
    annotate,
    conservation,
    evaluate,
    experiment,
    fit_tree,
    inspect,
    models,
    pack,
    plot,
    predict,
    recipes,
    score,
    simulate,
    train,
)
from phylocrf.data.errors import PhyloCRFError
from phylocrf.version import __version__

SECTIONS = {
    "Find genes": [
        annotate.annotate,
        train.train,
        predict.predict,
        models.models,
        evaluate.evaluate,
    ],
    "Ask why": [experiment.experiment, plot.plot, score.score, recipes.recipes],
    "Trees and conservation": [fit_tree.fit_tree, conservation.conservation, simulate.simulate],
    "Files": [align.align, inspect.inspect, pack.pack],
}


# What terminals, shells and job schedulers send to end a process. Ctrl-C is Python's own matter.
_ENDING_SIGNALS = ("SIGHUP", "SIGTERM", "SIGQUIT", "SIGXCPU", "SIGUSR1", "SIGUSR2", "SIGALRM")
_SIGNAL_STATUS = 128  # A shell reports this plus the signal's number.
_SUMMARY_WIDTH = 70


class Sections(click.Group):
    """Lists the commands under headings."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [
                        (str(command.name), command.get_short_help_str(_SUMMARY_WIDTH))
                        for command in commands
                    ]
                )

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            # The unfinished files are gone by now, so end as any program in a closed pipe does.
            if hasattr(signal, "SIGPIPE"):
                signal.signal(signal.SIGPIPE, signal.SIG_DFL)
                signal.raise_signal(signal.SIGPIPE)
            raise


@click.group(
    cls=Sections,
    commands=[command for section in SECTIONS.values() for command in section],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(__version__, prog_name="phylocrf")
def cli() -> None:
    """Find genes in a genome and its relatives with a phylogenetic conditional random field."""


def main() -> None:
    """Exit with 1 for bad data, 2 for bad usage and 130 when interrupted."""
    # Our own threads fill the cores, and the matrices are too small to gain from more.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing numba makes many objects that live for ever; do not keep searching them for cycles.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    _unwind_on_signals()
    try:
        sys.exit(cli.main(prog_name="phylocrf", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:
        sys.exit(_SIGNAL_STATUS + signal.SIGINT)
    except MemoryError:
        sys.exit("phylocrf: error: out of memory")
    except (PhyloCRFError, OSError) as error:
        _drop_unwritten_output()
        sys.exit(f"phylocrf: error: {error}")


def _unwind_on_signals() -> None:
    """End by an exception, so that half-written files are removed."""
    known = [getattr(signal, name) for name in _ENDING_SIGNALS if hasattr(signal, name)]
    # Under nohup, SIGHUP is ignored and must stay so.
    fatal = [number for number in known if signal.getsignal(number) == signal.SIG_DFL]

    def unwind(received: int, _: object) -> None:
        # A closing terminal sends two, and the second must not cut the tidying short.
        for number in fatal:
            signal.signal(number, lambda *_: None)
        sys.exit(_SIGNAL_STATUS + received)

    for number in fatal:
        signal.signal(number, unwind)


def _drop_unwritten_output() -> None:
    """If standard output is a full disk, keep Python from failing on it again at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
