"""Applying a trained model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, TypedDict, Unpack, overload

from phylocrf.data import checks
from phylocrf.data.errors import InputError, some_of
from phylocrf.data.gene import Transcript
from phylocrf.data.tree import Tree
from phylocrf.genefinder.model import Model
from phylocrf.genefinder.prediction.misfit import require_fit
from phylocrf.genefinder.prediction.summary import Summary
from phylocrf.genefinder.prediction.transcripts import Wanted, find_transcripts
from phylocrf.io.files import FilePath
from phylocrf.io.names import Renames
from phylocrf.io.regions import RegionSpec
from phylocrf.progress import log
from phylocrf.segmenter.model import LabelModel, find_segments
from phylocrf.sources.alignments import Paths, open_alignment
from phylocrf.sources.inputs import Inputs, Sources
from phylocrf.verbs.application import Application
from phylocrf.verbs.load_model import load_model
from phylocrf.verbs.results import GeneStream, Prediction, Segmentation


class _Options(TypedDict, total=False):
    """The keywords of `predict` that do not change the type of its result."""

    alignment: Paths
    relatives: Paths
    genome: FilePath | None
    regions: RegionSpec
    tree: FilePath | Tree | None
    target: str | None
    informants: str | Sequence[str] | None
    evidence: Sources
    allow_missing_evidence: bool
    rename: Renames
    utrs: bool
    isoforms: bool
    min_probability: float
    decoder: str | None
    window: int | None
    force: bool
    threads: int | None
    scheduler: str | None


@overload
def predict(
    model: LabelModel, *, stream: bool = False, **options: Unpack[_Options]
) -> Segmentation: ...
@overload
def predict(
    model: Model | FilePath, *, stream: Literal[False] = False, **options: Unpack[_Options]
) -> Prediction: ...
@overload
def predict(
    model: Model | FilePath, *, stream: Literal[True], **options: Unpack[_Options]
) -> GeneStream: ...
@overload
def predict(
    model: Model | LabelModel | FilePath, *, stream: bool = False, **options: Unpack[_Options]
) -> Prediction | GeneStream | Segmentation: ...
def predict(
    model: Model | LabelModel | FilePath,
    *,
    alignment: Paths = None,
    relatives: Paths = None,
    genome: FilePath | None = None,
    regions: RegionSpec = None,
    tree: FilePath | Tree | None = None,
    target: str | None = None,
    informants: str | Sequence[str] | None = None,
    evidence: Sources = None,
    allow_missing_evidence: bool = False,
    rename: Renames = None,
    utrs: bool = False,
    isoforms: bool = False,
    min_probability: float = 0.0,
    decoder: str | None = None,
    window: int | None = None,
    force: bool = False,
    stream: bool = False,
    threads: int | None = None,
    scheduler: str | None = None,
) -> Prediction | GeneStream | Segmentation:
    """Find genes or, with a model that was trained on labels, segments.

    :param model: A model, its file, or the name of a bundled model. A type checker takes a file
        for a gene model's: open one of labels with `LabelModel.load`.
    :param alignment: One or more MAF files, aligned FASTA, or a packed store.
    :param relatives: Genomes to align to `genome`, in place of an alignment: FASTA or 2bit files,
        as a list or by their names.
    :param genome: The target's FASTA. It supplies the bases that no block covers. With no
        alignment, the target is used alone.
    :param regions: Where to predict: text such as `"chr1,chr2:1000-5000"`, a BED file, or
        `Region`s. By default, everywhere.
    :param tree: The tree of the alignment's species, or its file. By default, the model's if the
        species are its own; otherwise the one in the MAF's header, or one that is estimated.
    :param target: The genome to annotate. By default, the model's own if the alignment has it, and
        otherwise that of the first row.
    :param informants: The informants to use: a list, `"A,B"` or `"none"`. By default, all.
    :param evidence: Files by the names of their sources: any that the model was trained with, and
        `rna`, `proteins` and `repeats`, which need no training.
    :param allow_missing_evidence: Whether some of those sources may be left out.
    :param rename: New names for species and sequences, as a mapping or a file of two columns.
    :param utrs: Whether to give the transcripts their untranslated regions.
    :param isoforms: Whether to add alternative transcripts, after each gene's best.
    :param min_probability: Transcripts that are less probable are left out.
    :param decoder: `"gcrf"`, or `"chain"`, which needs a model that was trained for it.
    :param window: How many bases are decoded at a time. The genes do not depend on it.
    :param force: Whether to go on although the model seems to be of another species.
    :param stream: Whether to find the genes only as they are read, and keep none in memory.
    :param threads: How many to use. By default, one for each core.
    :param scheduler: The address of a Dask cluster to run on. It needs a packed store.
    :return: A `Prediction`; with `stream`, a `GeneStream`; for labels, a `Segmentation`.
    :raises InputError: If an argument or a file cannot be used, the inputs do not belong
        together, or the model does not fit the genome.
    """
    inputs = Inputs(
        alignment=alignment,
        relatives=relatives,
        genome=genome,
        tree=tree,
        target=target,
        regions=regions,
        informants=informants,
        evidence=evidence,
        rename=rename,
        threads=threads,
        scheduler=scheduler,
    )
    wanted = Wanted(utrs, isoforms, min_probability)
    checks.flag("force", force)
    checks.flag("stream", stream)
    if window is not None:
        checks.whole_number("window", window, least=1)
    model = load_model(model)
    if model.task == LabelModel.task and wanted != Wanted():
        raise InputError("utrs, isoforms and min_probability are for models of genes")
    if decoder is not None:
        checks.choice("decoder", decoder, ("gcrf", "chain"))
    if decoder == "chain" and model.recipe.scores_segments:
        raise InputError("this model scores whole segments; train one with --decoder chain")

    applied: Application = Application.open(
        model, inputs, allow_missing_evidence=allow_missing_evidence
    )
    if model.task == LabelModel.task:
        with inputs.open_workers(applied.genome) as workers:
            return Segmentation(
                find_segments(applied.model, applied.genome, applied.parts, workers)
            )
    # An alignment of the model's own species needs no further proof.
    if not (force or (len(applied.genome.species) > 1 and applied.model.tree is model.tree)):
        require_fit(applied.model, applied.genome, applied.parts, str(model))
    genes = stream_genes(applied, wanted, window)
    return genes if stream else genes.collect()


def predict_all(
    model: Model | FilePath,
    *,
    alignment: Paths,
    genomes: Mapping[str, FilePath] | None = None,
    utrs: bool = False,
    isoforms: bool = False,
    min_probability: float = 0.0,
    rename: Renames = None,
    threads: int | None = None,
) -> Iterator[tuple[str, Prediction]]:
    """Annotate each genome of the model's tree that the alignment has, in its own coordinates.

    Evidence belongs to one genome, so none is used.

    :param model: A gene model, its file, or the name of a bundled model.
    :param alignment: One or more MAF files. They are read once for each genome, so none can be a
        pipe.
    :param genomes: The FASTA files of any of the genomes, by their names.
    :param utrs: Whether to give the transcripts their untranslated regions.
    :param isoforms: Whether to add alternative transcripts, after each gene's best.
    :param min_probability: Transcripts that are less probable are left out.
    :param rename: New names for species and sequences, as a mapping or a file of two columns.
    :param threads: How many to use. By default, one for each core.
    :return: An iterator over the genomes' names, each with its `Prediction`.
    :raises InputError: If an argument or a file cannot be used.
    """
    inputs = Inputs(alignment=alignment, rename=rename, threads=threads)
    wanted = Wanted(utrs, isoforms, min_probability)
    model = Model.load(model)
    if not (inputs.paths and all(Path(path).is_file() for path in inputs.paths)):
        raise InputError(
            "annotating every genome needs the alignment as MAF files that can be read again"
        )
    fasta = {inputs.names(name): path for name, path in checks.files("genomes", genomes).items()}
    species = model.setting.species
    if unknown := sorted(set(fasta) - set(species)):
        raise InputError(f"the model's tree lacks {some_of(unknown)}, for which a genome is given")
    present = open_alignment(inputs.paths, model.target, species, inputs.names, (), threads).species

    def annotate_each() -> Iterator[tuple[str, Prediction]]:
        for name in present:
            log.info("Annotating %s", name)
            of_genome = replace(inputs, genome=fasta.get(name), tree=model.tree, target=name)
            applied = Application.open(model, of_genome, allow_missing_evidence=True)
            yield name, stream_genes(applied, wanted).collect()

    return annotate_each()


def stream_genes(
    applied: Application[Model], wanted: Wanted, window: int | None = None
) -> GeneStream:
    """Each reading of the stream ends with a summary in the log."""
    genome = applied.genome

    def find() -> Iterator[Transcript]:
        summary = Summary.for_regions(genome, applied.regions)
        with applied.inputs.open_workers(genome) as workers:
            yield from find_transcripts(
                applied.model,
                genome,
                applied.parts,
                workers,
                wanted,
                window=window,
                summary=summary,
            )
        log.info("Summary:\n%s", summary)

    return GeneStream(find, genome.lengths, str(applied.model))
