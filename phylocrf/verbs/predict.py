"""Applying a trained model."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import TypeVar

from phylocrf.data.errors import InputError, some_of
from phylocrf.data.gene import Transcript
from phylocrf.data.region import Region
from phylocrf.features.base import INFORMANTS, Arrays
from phylocrf.genefinder.model import Model
from phylocrf.genefinder.prediction.decode import Decoded, decode
from phylocrf.genefinder.prediction.windows import plan_windows, stitch
from phylocrf.io.files import FilePath
from phylocrf.io.genome import Genome
from phylocrf.io.names import Names, Renames
from phylocrf.io.regions import RegionSpec
from phylocrf.learning import model_file
from phylocrf.parallel import Workers
from phylocrf.progress import log, track
from phylocrf.segmenter.labels import LabelModel, find_segments
from phylocrf.sources import inputs
from phylocrf.sources.alignments import Paths, as_paths, open_alignment
from phylocrf.verbs.results import GeneStream, Prediction, Segmentation

AnyModel = TypeVar("AnyModel", Model, LabelModel)

_WINDOW = 250_000
_WINDOW_CELLS = 16_000_000  # deep alignments get shorter windows
_MARGINS_PER_WINDOW = 8  # keeps the share of bases that are decoded twice small


def load_model(source: Model | LabelModel | FilePath) -> Model | LabelModel:
    """Open a model file of either kind, or a bundled model by its name."""

    def assemble(header: model_file.Header, arrays: Arrays) -> Model | LabelModel:
        return (Model if header["task"] == "genes" else LabelModel).from_stored(header, arrays)

    return (
        source
        if isinstance(source, Model | LabelModel)
        else model_file.read_model(source, assemble)
    )


def predict(
    model: Model | LabelModel | FilePath,
    *,
    alignment: Paths = None,
    genome: FilePath | None = None,
    regions: RegionSpec = None,
    target: str | None = None,
    informants: str | Sequence[str] | None = None,
    evidence: inputs.Sources = None,
    allow_missing_evidence: bool = False,
    rename: Renames = None,
    decoder: str | None = None,
    window: int | None = None,
    stream: bool = False,
    threads: int | None = None,
    scheduler: str | None = None,
) -> Prediction | GeneStream | Segmentation:
    """Find genes or, with a model trained on labels, segments.

    `model` is a model, a file, or the name of a bundled model. The result is a `Prediction`, a
    `Segmentation` or, with `stream`, a `GeneStream` that keeps no gene in memory.
    """
    model, names = load_model(model), Names.load(rename)
    if decoder == "chain" and model.recipe.scores_segments:
        raise InputError("this model scores whole segments; train one with --decoder chain")
    if target and names(target) != model.target:
        if not isinstance(model, Model):
            raise InputError("only a gene model can be applied to another target")
        model = model.for_target(names(target))
    applied, opened, parts = open_for(  # type: ignore[type-var]
        model,
        alignment,
        genome,
        regions,
        informants,
        evidence,
        allow_missing_evidence,
        names,
        threads,
    )
    if isinstance(applied, LabelModel):
        with inputs.open_workers(threads, scheduler, opened) as workers:
            return Segmentation(find_segments(applied, opened, parts, workers))

    def genes() -> Iterator[Transcript]:
        with inputs.open_workers(threads, scheduler, opened) as workers:
            yield from find_genes(applied, opened, parts, workers, window)

    return (GeneStream if stream else Prediction)(genes(), opened.lengths, str(model))


def predict_all(
    model: Model | FilePath,
    *,
    alignment: Paths,
    genomes: Mapping[str, FilePath] | None = None,
    rename: Renames = None,
    threads: int | None = None,
) -> Iterator[tuple[str, Prediction]]:
    """Annotate each genome of the model's tree that the alignment has, in its own coordinates.

    `genomes` gives FASTA files by species. The alignment is read once for each, so it cannot be a
    pipe. Evidence belongs to one genome, so none is used.
    """
    model, names, paths = Model.load(model), Names.load(rename), as_paths(alignment)
    if not (paths and all(Path(path).is_file() for path in paths)):
        raise InputError(
            "annotating every genome needs the alignment as MAF files that can be read again"
        )
    fasta = {names(name): path for name, path in (genomes or {}).items()}
    if unknown := set(fasta) - set(model.setting.species):
        raise InputError(
            f"a genome is given for {some_of(sorted(unknown))}, which is not in the model's tree"
        )
    present = open_alignment(paths, model.target, model.setting.species, names, (), threads).species
    for name in present:
        log.info("Annotating %s", name)
        own, opened, parts = open_for(
            model.for_target(name), paths, fasta.get(name), None, None, None, True, names, threads
        )
        with Workers(threads) as workers:
            yield (
                name,
                Prediction(
                    list(find_genes(own, opened, parts, workers)), opened.lengths, str(model)
                ),
            )


def open_for(
    model: AnyModel,
    alignment: Paths,
    genome: FilePath | None,
    regions: RegionSpec,
    informants: str | Sequence[str] | None,
    evidence: inputs.Sources,
    allow_missing_evidence: bool,
    names: Names,
    threads: int | None,
) -> tuple[AnyModel, Genome, list[Region]]:
    """Open a model's inputs.

    The model comes back without the features that have nothing to read.
    """
    expected, given = set(model.scorer.sources) - {INFORMANTS}, set(evidence or ())
    if given - expected:
        raise InputError(
            f"the model knows no evidence named {some_of(sorted(given - expected))}; it was"
            " trained with"
            f" {some_of(sorted(expected))} (`train --from` adds a source to a model)"
        )
    if expected - given and not allow_missing_evidence:
        raise InputError(
            f"the model was trained with the evidence {some_of(sorted(expected - given))}: give"
            " it with"
            " --evidence NAME=FILE, or do without by --allow-missing-evidence"
        )
    species = inputs.choose_species(model.setting.species, informants, names)
    wanted = inputs.open_regions(regions, model.target, names)
    opened = inputs.open_genome(alignment, genome, species, names, wanted, evidence, threads)
    if len(opened.species) == 1 and len(model.setting.species) > 1:
        log.info("No informants: predicting from the target alone")
    return fit_to(model, opened), opened, opened.known_parts(wanted)


def fit_to(model: AnyModel, genome: Genome) -> AnyModel:
    present = {*genome.evidence, *([INFORMANTS] if len(genome.species) > 1 else [])}
    return model.without(set(model.scorer.sources) - present)


def find_genes(
    model: Model,
    genome: Genome,
    parts: Sequence[Region],
    workers: Workers,
    window: int | None = None,
) -> Iterator[Transcript]:
    genes = stitch(*decode_windows(model, genome, parts, workers, window))
    for gene in genes:
        yield gene.named_by_position()


def decode_windows(
    model: Model,
    genome: Genome,
    parts: Sequence[Region],
    workers: Workers,
    window: int | None = None,
    tracks: bool = False,
) -> tuple:
    """The arguments of `stitch`."""
    margin = model.context
    usual = min(_WINDOW, _WINDOW_CELLS // len(model.setting.species))
    batches = plan_windows(
        parts, window or max(usual, min(margin * _MARGINS_PER_WINDOW, 2_000_000)), margin
    )
    shared = workers.share(model), workers.share(genome.laid_out_as(model.setting.species)), tracks

    def redo(region: Region) -> Decoded:
        return next(workers.map(decode, [[region]], *shared))[0]

    return chain.from_iterable(
        track(workers.map(decode, batches, *shared), len(batches), "Predicting")
    ), redo
