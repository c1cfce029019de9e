"""What the commands share."""

import logging
import os
import shlex
import sys
from collections.abc import Iterable
from functools import reduce
from typing import Any

import click

lazy from phylocrf.data import checks
lazy from phylocrf.io import files

_NOT_OF_THE_RESULT = (
    "--threads",
    "--scheduler",
    "-o",
    "--output",
    "--proteins",
    "--cds",
    "--transcripts",
)
_TAKING_FILES = ("--alignment", "--relatives")


class Command(click.Command):
    """Lets `--alignment` and `--relatives` take several files, as a wildcard gives them."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        expanded: list[str] = []
        for argument in args:
            if len(expanded) > 1 and expanded[-2] in _TAKING_FILES and not argument.startswith("-"):
                expanded.append(expanded[-2])
            expanded.append(argument)
        return super().parse_args(ctx, expanded)


def command(example: str, name: str | None = None) -> Any:
    lines = "\n".join(f"  {line}" for line in example.splitlines())
    return click.command(name, cls=Command, epilog=f"\b\nExample:\n{lines}")


def _set_verbosity(_: click.Context, __: click.Parameter, quiet: bool) -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("phylocrf").setLevel(logging.ERROR if quiet else logging.INFO)


def relatives(required: bool = False) -> Any:
    return click.option(
        "--relatives",
        multiple=True,
        required=required,
        metavar="FASTA...",
        help="Related genomes, to be aligned to --genome. Each is named by its file,"
        " or as NAME=FASTA.",
    )


def alignment() -> Any:
    """The two ways to give informants."""
    files = click.option(
        "--alignment",
        multiple=True,
        metavar="MAF...",
        help="MAF or PAF files, aligned FASTA, or a packed store."
        " A pairwise file without species' names is given as INFORMANT=FILE.",
    )
    return group(files, relatives())


def require_alignment(arguments: dict[str, Any]) -> None:
    if not (arguments["alignment"] or arguments["relatives"]):
        raise click.UsageError("give --alignment, or --genome and --relatives")


class Pair(click.ParamType):
    name = "NAME=VALUE"

    def convert(
        self, value: str, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[str, str]:
        name, _, rest = value.partition("=")
        if not (name and rest):
            self.fail(f"expected NAME=..., not '{value}'", param, ctx)
        return name, rest


def as_mapping(
    _: click.Context, __: click.Parameter, pairs: tuple[tuple[str, str], ...]
) -> dict[str, str]:
    if len(dict(pairs)) < len(pairs):
        raise click.BadParameter("a name is given twice")
    return dict(pairs)


def _files_by_name(
    _: click.Context, __: click.Parameter, pairs: tuple[tuple[str, str], ...]
) -> dict[str, list[str]]:
    return {name: [path for other, path in pairs if other == name] for name, _path in pairs}


def group(*decorators: Any) -> Any:
    return lambda function: reduce(lambda inner, outer: outer(inner), decorators[::-1], function)


def output(what: str, default: str | None = None) -> Any:
    settings: dict[str, Any] = {"default": default} if default else {"required": True}
    return click.option("-o", "--output", metavar="FILE", help=what, **settings)


model = click.option(
    "--model", required=True, metavar="MODEL", help="A model file, or the name of a bundled model."
)
tree = click.option("--tree", metavar="NWK", help="The species tree. Its lengths are fitted anew.")
target = click.option(
    "--target", metavar="NAME", help="The genome to annotate: a leaf of the tree."
)
genome = click.option("--genome", metavar="FASTA", help="The target's sequence, as FASTA or 2bit.")
regions = click.option("--regions", metavar="R", help="Such as chr1,chr2:1000-5000, or a BED file.")
rename = click.option(
    "--rename", metavar="FILE", help="Two columns: a species or sequence name, and its new name."
)
seed = click.option("--seed", type=click.IntRange(0), default=0, help="Fixes every random choice.")
threads = click.option(
    "--threads",
    type=click.IntRange(1, 1024),
    show_default="all cores",
    metavar="N",
    help="Worker threads.",
)
genetic_code = click.option(
    "--genetic-code", type=int, default=1, metavar="N", help="NCBI's number for the genetic code."
)
quiet = click.option(
    "-q",
    "--quiet",
    is_flag=True,
    expose_value=False,
    callback=_set_verbosity,
    help="Print errors only.",
)
evidence = click.option(
    "--evidence",
    type=Pair(),
    multiple=True,
    callback=_files_by_name,
    metavar="NAME=FILE",
    help="Reads, proteins, hints, predictions, repeats or a track. Repeatable, with the same name"
    " too. The names rna, proteins and repeats need no training.",
)
informants = click.option(
    "--informants", metavar="A,B|none", show_default="all", help="Use only these informants."
)
allow_missing = click.option(
    "--allow-missing-evidence",
    is_flag=True,
    help="Run without evidence that the model was trained with.",
)
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on this Dask cluster. Needs a packed store."
)
annotation_help = "Known genes: GFF3, GTF, genePred or BED12."

training_inputs = group(alignment(), tree, target, genome, regions, informants, evidence)
model_inputs = group(informants, evidence, allow_missing)
running = group(rename, threads, quiet)
transcript_parts = group(
    click.option("--utrs", is_flag=True, help="Add untranslated regions."),
    click.option("--isoforms", is_flag=True, help="Add alternative transcripts."),
)
gene_outputs = group(
    output("The genes; - is standard output.", default="-"),
    click.option(
        "--format",
        type=click.Choice(["gff3", "gtf"]),
        show_default="by the output's suffix, else gff3",
    ),
    click.option("--proteins", metavar="FILE", help="Also write the proteins, as FASTA."),
    click.option("--cds", metavar="FILE", help="Also write the coding sequences."),
    click.option("--transcripts", metavar="FILE", help="Also write the spliced transcripts."),
    click.option(
        "--prefix", metavar="TAG", help="Number the genes with this locus tag prefix, for GenBank."
    ),
    transcript_parts,
    click.option(
        "--min-probability",
        type=click.FloatRange(0, 1),
        default=0.0,
        metavar="P",
        help="Leave out less probable transcripts.",
    ),
)
FASTA_OUTPUTS = ("proteins", "cds", "transcripts")


def take_writing(arguments: dict[str, Any]) -> dict[str, Any]:
    """Remove the options that are keywords of `write`, and check them before the long work."""
    writing = {name: arguments.pop(name) for name in ("format", "prefix", *FASTA_OUTPUTS)}
    if writing["prefix"] is not None:
        checks.locus_tag_prefix(writing["prefix"])
    return writing | {"command": command_line()}


def check_outputs(outputs: Iterable[Any], *inputs: Any, folders: bool = False) -> None:
    """Treat every text among `inputs`, and in their lists, as a file that must survive."""

    def texts(value: Any) -> list[str]:
        if isinstance(value, dict):
            return texts(list(value.values()))
        if isinstance(value, list | tuple):
            return [text for item in value for text in texts(item)]
        # The second is the file of NAME=FILE.
        return [value, value.partition("=")[2]] if isinstance(value, str) else []

    existing = [text for text in texts(inputs) if os.access(text, os.F_OK)]
    files.check_outputs(outputs, existing, folders)


def command_line() -> str:
    """As typed, less the options that cannot change the result: equal runs give equal bytes."""
    kept = ["phylocrf"]
    arguments = iter(sys.argv[1:])
    for argument in arguments:
        if argument.partition("=")[0] in _NOT_OF_THE_RESULT:
            if "=" not in argument:
                next(arguments, None)
        elif argument not in ("-q", "--quiet"):
            kept.append(argument)
    return shlex.join(kept)
