"""Training a model from known genes or labels."""

import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import NamedTuple, TypedDict, Unpack, overload

from phylocrf.data import checks
from phylocrf.data.errors import InputError
from phylocrf.data.gene import Transcript
from phylocrf.data.genetic_code import GeneticCode
from phylocrf.data.region import Region
from phylocrf.data.tree import Tree
from phylocrf.genefinder.model import Model
from phylocrf.genefinder.training.corpus import Corpus
from phylocrf.genefinder.training.sets import Corpora, WeightedCorpus
from phylocrf.genefinder.training.steps import fit_gene_model
from phylocrf.genefinder.training.unannotated import leave_unannotated_open
from phylocrf.genefinder.utrs.model import general_utr_model
from phylocrf.genefinder.utrs.training import learn_utrs
from phylocrf.io.files import FilePath, open_input
from phylocrf.io.genome import Genome
from phylocrf.io.names import Renames
from phylocrf.io.regions import RegionSpec
from phylocrf.io.spool import is_pipe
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
from phylocrf.sources.lineage import Lineage, open_near, open_with_any_tree
from phylocrf.sources.sequences import shared_sequences
from phylocrf.sources.sets import DataSet, Sets, open_sets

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
def train(*, sets: Sets, **options: Unpack[_Options]) -> Model: ...
@overload
def train(*, labels: FilePath, **options: Unpack[_Options]) -> LabelModel: ...
def train(
    *,
    annotation: FilePath | Iterable[Transcript] | None = None,
    labels: FilePath | None = None,
    sets: Sets | None = None,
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
    :param sets: Several annotated data sets, in place of one: a TOML file of `[[set]]` tables, or
        a list of dicts. Their keys are `annotation`, the keywords from `alignment` to `evidence`,
        `rename`, and `weight`, which multiplies the set's share in the loss.
    :param alignment: One or more MAF files, aligned FASTA, or a packed store.
    :param relatives: Genomes to align to `genome`, in place of an alignment: FASTA or 2bit files,
        as a list or by their names.
    :param tree: The species tree, or its file. By default, the one in the MAF's header; failing
        that, one is estimated.
    :param target: The annotated genome, a leaf of the tree. By default, that of the first row.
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
    if sum(given is not None for given in (annotation, labels, sets)) != 1:
        raise InputError("give either an annotation or labels, or else sets")
    of_one_set = (alignment, relatives, tree, target, genome, regions, informants, evidence, rename)
    if sets is not None and any(of_one_set):
        raise InputError("with sets, each set names its own inputs: give no others")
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

    job = _Job(recipe, checkpoint, checks.whole_number("seed", seed))
    if labels is not None:
        return job.train_labels(inputs, checks.file_path("labels", labels))
    data = [DataSet(inputs, annotation)]
    if sets is not None:
        data = open_sets(sets, threads=threads, scheduler=scheduler)
    return job.train_genes(data, code, base, is_complete=complete_annotation, force=force)


@dataclass(frozen=True)
class _Job:
    recipe: Recipe
    checkpoint: FilePath | None
    seed: int

    def train_genes(
        self,
        data: Sequence[DataSet],
        code: GeneticCode,
        base: Model | None,
        *,
        is_complete: bool,
        force: bool,
    ) -> Model:
        sets = []
        for number, each in enumerate(data, 1):
            try:
                sets.append(self._gather(each, code, base))
            except InputError as error:
                raise InputError(f"in set {number}, {error}") if len(data) > 1 else error from None
        if not (base or force):
            _require_enough_genes(Corpora(sets).gene_count, self.recipe)
        with ExitStack() as stack:
            # Each set must be fit for the workers.
            for each, (corpus, _, _) in zip(data, sets, strict=True):
                workers = stack.enter_context(each.inputs.open_workers(corpus.genome))
            if not is_complete:
                sets = [
                    each._replace(corpus=leave_unannotated_open(each.corpus, workers, base))
                    for each in sets
                ]
            run = self._run(workers, [_facts(each) for each in sets])
            model = fit_gene_model(Corpora(sets), self.recipe, run, base=base)
            prior = model.utrs or general_utr_model()
            utrs = learn_utrs([each.corpus for each in sets], prior, workers)
            return self._finish(replace(model, utrs=utrs or model.utrs), run)

    def train_labels(self, inputs: Inputs, labels: FilePath) -> LabelModel:
        genome, tree, regions = open_with_any_tree(inputs)
        intervals = open_labels(labels, genome.species[0], inputs.names)
        labelled = shared_sequences(genome, [region for region, _ in intervals], "label file")
        parts = genome.known_parts(regions or labelled)
        with inputs.open_workers(genome) as workers:
            run = self._run(workers, [_Facts(genome, parts, intervals)])
            model = fit_label_model(genome, tree, intervals, parts, self.recipe, run)
            return self._finish(model, run)

    def _gather(self, data: DataSet, code: GeneticCode, base: Model | None) -> WeightedCorpus:
        inputs, annotation, weight = data
        if isinstance(annotation, str | os.PathLike) and not is_pipe(annotation):
            with open_input(annotation):  # A wrong path is refused before the long work.
                pass
        if base:
            genome, tree, regions = open_near(inputs, Lineage(base.target, base.tree))
        else:
            genome, tree, regions = open_with_any_tree(inputs)
        transcripts = inputs.open_annotation(annotation, genome.species[0])
        corpus = Corpus.gather(genome, transcripts, regions, self.recipe.grammar(code))
        log.info("Annotation: %s", corpus.reference)
        return WeightedCorpus(corpus, tree.keep(genome.species), weight)

    def _run(self, workers: Workers, facts: Sequence[_Facts]) -> Run:
        if self.checkpoint is None:
            return Run(workers, self.seed)
        data = [(digest_genome(genome, parts, workers), labels) for genome, parts, labels in facts]
        return Run(workers, self.seed, Checkpoint(self.checkpoint, digest(*data)))

    def _finish[AnyModel: (Model, LabelModel)](self, model: AnyModel, run: Run) -> AnyModel:
        run.checkpoint.remove()
        return replace(model, provenance=model.provenance | {"seed": self.seed})


class _Facts(NamedTuple):
    """What a checkpoint must know of one set."""

    genome: Genome
    parts: Sequence[Region]
    labels: object


def _facts(member: WeightedCorpus) -> _Facts:
    corpus, _, weight = member
    reference = corpus.reference
    labels = (reference.parses, reference.uncertain, reference.grammar, weight)
    return _Facts(corpus.genome, corpus.parts, labels)


def _require_enough_genes(count: int, recipe: Recipe) -> None:
    least = _LEAST_GENES_TO_COUNT if recipe.training.objective == GENERATIVE else _LEAST_GENES
    if count < least:
        raise InputError(
            f"{count} genes are too few to give a usable model; it takes at least {least}."
            " `train --from MODEL` adapts a model to a few genes, and `annotate` needs none;"
            " --force trains anyway"
        )
