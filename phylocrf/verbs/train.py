"""Training a model from an alignment and an annotation."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from phylocrf.data.errors import InputError
from phylocrf.data.gene import Transcript
from phylocrf.data.genetic_code import GeneticCode
from phylocrf.data.tree import Tree
from phylocrf.genefinder.model import Model
from phylocrf.genefinder.training.corpus import Corpus
from phylocrf.genefinder.training.steps import fit_gene_model
from phylocrf.io.files import FilePath
from phylocrf.io.names import Names, Renames
from phylocrf.io.regions import RegionSpec
from phylocrf.learning.checkpoint import Checkpoint
from phylocrf.learning.fitting import Run
from phylocrf.learning.recipe import Recipe
from phylocrf.progress import log
from phylocrf.segmenter.labels import LabelModel, fit_label_model, open_labels
from phylocrf.sources import inputs
from phylocrf.sources.alignments import Paths


def train(
    *,
    annotation: FilePath | Iterable[Transcript] | None = None,
    labels: FilePath | None = None,
    alignment: Paths = None,
    tree: FilePath | Tree | None = None,
    target: str | None = None,
    genome: FilePath | None = None,
    regions: RegionSpec = None,
    informants: str | Sequence[str] | None = None,
    evidence: inputs.Sources = None,
    recipe: FilePath | Recipe | None = None,
    decoder: str | None = None,
    objective: str | None = None,
    start_from: Model | FilePath | None = None,
    genetic_code: int | None = None,
    rename: Renames = None,
    checkpoint: FilePath | None = None,
    seed: int = 0,
    threads: int | None = None,
    scheduler: str | None = None,
) -> Model | LabelModel:
    """Train a gene finder from `annotation`, or a segmenter from the `labels` in a BED file.

    With `genome` and no alignment it learns from the target alone. A `checkpoint` file lets an
    interrupted run go on, and is removed at the end.
    """
    if (annotation is None) == (labels is None) or (labels and start_from):
        raise InputError("give either an annotation or labels; only gene models can be adapted")
    names, base = Names.load(rename), Model.load(start_from) if start_from else None
    chosen = Recipe.load(recipe or (base.recipe if base else "labels" if labels else "default"))
    chosen = chosen.with_decoder(decoder or chosen.decoder).with_training(
        objective=objective or chosen.training.objective
    )
    if base:
        target, tree = target or base.target, tree or base.tree
    target, tree = inputs.open_lineage(alignment, tree, target, informants, names)
    code = (
        base.crf.grammar.code if base and not genetic_code else GeneticCode.ncbi(genetic_code or 1)
    )
    known = (
        open_labels(labels, target, names)
        if labels
        else inputs.open_annotation(annotation or (), target, names)
    )
    wanted = inputs.open_regions(regions, target, names)
    opened = inputs.open_genome(
        alignment, genome, tree.species(target), names, wanted, evidence, threads
    )
    with inputs.open_workers(threads, scheduler, opened) as workers:
        run = Run(workers, seed, Checkpoint(checkpoint))
        model: Model | LabelModel
        if labels:
            model = fit_label_model(opened, tree, known, wanted, chosen, run)  # type: ignore[arg-type]
        else:
            corpus = Corpus.gather(opened, known, wanted, code)  # type: ignore[arg-type]
            log.info("Annotation: %s", corpus.reference)
            model = fit_gene_model(corpus, tree, chosen, run, base)
    run.checkpoint.remove()
    return replace(model, provenance=model.provenance | {"seed": seed})
