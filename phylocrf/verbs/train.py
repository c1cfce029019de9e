"""Training a model from known genes or labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypedDict, TypeVar, Unpack, overload

from phylocrf.data import checks
from phylocrf.data.errors import InputError
from phylocrf.data.gene import Transcript
from phylocrf.data.genetic_code import GeneticCode
from phylocrf.data.region import Region
from phylocrf.data.tree import Tree
from phylocrf.genefinder.model import Model
from phylocrf.genefinder.training.corpus import Corpus
from phylocrf.genefinder.training.steps import fit_gene_model
from phylocrf.genefinder.training.unannotated import leave_unannotated_open
from phylocrf.io.files import FilePath
from phylocrf.io.genome import Genome
from phylocrf.io.names import Renames
from phylocrf.io.regions import RegionSpec
from phylocrf.learning.checkpoint import Checkpoint
from phylocrf.learning.digests import digest, digest_genome
from phylocrf.learning.fitting import Run
from phylocrf.learning.recipe import Recipe
from phylocrf.learning.schedule import GENERATIVE
from phylocrf.parallel import Workers
from phylocrf.progress import log
from phylocrf.segmenter.model import LabelModel
from phylocrf.segmenter.training import fit_label_model, open_labels
from phylocrf.sources.alignments import Paths
from phylocrf.sources.inputs import Inputs, Sources
from phylocrf.sources.lineage import Lineage, open_lineage
from phylocrf.sources.sequences import shared_sequences

AnyModel = TypeVar("AnyModel", Model, LabelModel)

_LEAST_GENES = 20
_LEAST_GENES_TO_COUNT = 5  # a model that is only counted cannot fit its few genes so closely


class _Options(TypedDict, total=False):
    """The keywords of `train` that do not change the type of its result."""

    alignment: Paths
    relatives: Paths
    tree: FilePath | Tree | None
    target: str | None
    genome: FilePath | None
    regions: RegionSpec
    informants: str | Sequence[str] | None
    evidence: Sources
    recipe: FilePath | Recipe | None
    decoder: str | None
    objective: str | None
    start_from: Model | FilePath | None
    genetic_code: int | None
    complete_annotation: bool
    force: bool
    rename: Renames
    checkpoint: FilePath | None
    seed: int
    threads: int | None
    scheduler: str | None


@overload
def train(*, annotation: FilePath | Iterable[Transcript], **options: Unpack[_Options]) -> Model: ...
@overload
def train(*, labels: FilePath, **options: Unpack[_Options]) -> LabelModel: ...
def train(
    *,
    annotation: FilePath | Iterable[Transcript] | None = None,
    labels: FilePath | None = None,
    alignment: Paths = None,
    relatives: Paths = None,
    tree: FilePath | Tree | None = None,
    target: str | None = None,
    genome: FilePath | None = None,
    regions: RegionSpec = None,
    informants: str | Sequence[str] | None = None,
    evidence: Sources = None,
    recipe: FilePath | Recipe | None = None,
    decoder: str | None = None,
    objective: str | None = None,
    start_from: Model | FilePath | None = None,
    genetic_code: int | None = None,
    complete_annotation: bool = False,
    force: bool = False,
    rename: Renames = None,
    checkpoint: FilePath | None = None,
    seed: int = 0,
    threads: int | None = None,
    scheduler: str | None = None,
) -> Model | LabelModel:
    """Train a gene finder from known genes, or a segmenter from labelled intervals.

    :param annotation: The known genes: a GFF3, GTF, genePred or BED12 file, or `Transcript`s. They
        may be a scattered sample, since the other stretches that look like genes are left open.
    :param labels: In place of genes, a BED file whose fourth column holds the labels.
    :param alignment: One or more MAF files, aligned FASTA, or a packed store.
    :param relatives: Genomes to align to `genome`, in place of an alignment: FASTA or 2bit files,
        as a list or by their names.
    :param tree: The species tree, or its file. An alignment needs one.
    :param target: The annotated genome, a leaf of the tree. An alignment needs one.
    :param genome: The target's FASTA. It supplies the bases that no block covers. With no
        alignment, the model learns from the target alone.
    :param regions: Where to train: text such as `"chr1,chr2:1000-5000"`, a BED file, or
        `Region`s. By default, the sequences that the annotation mentions.
    :param informants: The informants to use: a list, `"A,B"` or `"none"`. By default, all.
    :param evidence: Files of hints, junctions, hits or repeats, each by a name of your choice.
    :param recipe: A `Recipe`, its file, or the name of a bundled one. By default, that of
        `start_from`, or else `"default"` for genes and `"labels"` for labels.
    :param decoder: `"gcrf"` or `"chain"`, in place of the recipe's.
    :param objective: `"generative"`, `"likelihood"`, `"margin"`, `"label-accuracy"` or
        `"boundary-accuracy"`, in place of the recipe's.
    :param start_from: A gene model to adapt, or to add evidence to. This is `--from`.
    :param genetic_code: NCBI's number for it. By default, that of `start_from`, or else 1.
    :param complete_annotation: Whether to take all that is not annotated for intergenic, however
        much it looks like genes.
    :param force: Whether to train although there are too few genes for a usable model.
    :param rename: New names for species and sequences, as a mapping or a file of two columns.
    :param checkpoint: A file that keeps the progress, so that the same call can go on after an
        interruption. It is removed at the end.
    :param seed: Fixes every random choice.
    :param threads: How many to use. By default, one for each core.
    :param scheduler: The address of a Dask cluster to run on. It needs a packed store.
    :return: A `Model` for genes, and a `LabelModel` for labels.
    :raises InputError: If an argument or a file cannot be used, the inputs do not belong
        together, or there are too few genes.
    :raises TrainingError: If the scores stop being finite.
    """
    if (annotation is None) == (labels is None):
        raise InputError("give either an annotation or labels")
    if labels is not None and start_from is not None:
        raise InputError("only a gene model can be adapted")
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
    checks.flag("complete_annotation", complete_annotation)
    checks.flag("force", force)
    if checkpoint is not None:
        checks.file_path("checkpoint", checkpoint)
    base = None if start_from is None else Model.load(start_from)
    if recipe is None:
        recipe = base.recipe if base else "default" if labels is None else "labels"
    recipe = Recipe.load(recipe)
    if decoder is not None:
        recipe = recipe.with_decoder(decoder)
    if objective is not None:
        recipe = recipe.with_training(objective=objective)
    code = base.crf.grammar.code if base else GeneticCode.ncbi()
    if genetic_code is not None:
        code = GeneticCode.ncbi(genetic_code)

    job = _Job(inputs, recipe, checkpoint, checks.whole_number("seed", seed))
    if annotation is None:
        return job.train_labels(checks.file_path("labels", labels))
    return job.train_genes(annotation, code, base, is_complete=complete_annotation, force=force)


@dataclass(frozen=True)
class _Job:
    inputs: Inputs
    recipe: Recipe
    checkpoint: FilePath | None
    seed: int

    def train_genes(
        self,
        annotation: FilePath | Iterable[Transcript],
        code: GeneticCode,
        base: Model | None,
        *,
        is_complete: bool,
        force: bool,
    ) -> Model:
        inputs = self.inputs
        target, tree = open_lineage(inputs, Lineage(base.target, base.tree) if base else None)
        transcripts = inputs.open_annotation(annotation, target)
        regions = inputs.open_regions(target)
        genome = inputs.open_genome(tree.species(target), regions)
        corpus = Corpus.gather(genome, transcripts, regions, self.recipe.grammar(code))
        log.info("Annotation: %s", corpus.reference)
        if not (base or force):
            _require_enough_genes(len(corpus.reference.parses), self.recipe)
        with inputs.open_workers(genome) as workers:
            if not is_complete:
                corpus = leave_unannotated_open(corpus, workers, base)
            reference = corpus.reference
            facts = (reference.parses, reference.uncertain, reference.grammar)
            run = self._run(workers, genome, corpus.parts, facts)
            return self._finish(fit_gene_model(corpus, tree, self.recipe, run, base=base), run)

    def train_labels(self, labels: FilePath) -> LabelModel:
        inputs = self.inputs
        target, tree = open_lineage(inputs)
        intervals = open_labels(labels, target, inputs.names)
        regions = inputs.open_regions(target)
        genome = inputs.open_genome(tree.species(target), regions)
        labelled = shared_sequences(genome, [region for region, _ in intervals], "label file")
        parts = genome.known_parts(regions or labelled)
        with inputs.open_workers(genome) as workers:
            run = self._run(workers, genome, parts, intervals)
            model = fit_label_model(genome, tree, intervals, parts, self.recipe, run)
            return self._finish(model, run)

    def _run(
        self, workers: Workers, genome: Genome, parts: Sequence[Region], labels: object
    ) -> Run:
        if self.checkpoint is None:
            return Run(workers, self.seed)
        data = digest(digest_genome(genome, parts, workers), labels)
        return Run(workers, self.seed, Checkpoint(self.checkpoint, data))

    def _finish(self, model: AnyModel, run: Run) -> AnyModel:
        run.checkpoint.remove()
        return replace(model, provenance=model.provenance | {"seed": self.seed})


def _require_enough_genes(count: int, recipe: Recipe) -> None:
    least = _LEAST_GENES_TO_COUNT if recipe.training.objective == GENERATIVE else _LEAST_GENES
    if count < least:
        raise InputError(
            f"{count} genes are too few to give a usable model; it takes at least {least}."
            " `train --from MODEL` adapts a model to a few genes, and `annotate` needs none;"
            " --force trains anyway"
        )
