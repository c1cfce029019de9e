"""Training and scoring one variant on one fold, and keeping the result."""

import json
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from phylocrf.data.errors import InputError
from phylocrf.data.gene import Transcript
from phylocrf.data.genetic_code import GeneticCode
from phylocrf.data.tree import Tree
from phylocrf.features.phylogeny import Phylogeny
from phylocrf.features.tree_codons import TreeCodons
from phylocrf.genefinder.evaluation import compare
from phylocrf.genefinder.loci import group_loci
from phylocrf.genefinder.model import Model
from phylocrf.genefinder.prediction.decode import Detail
from phylocrf.genefinder.prediction.windows import find_genes
from phylocrf.genefinder.site_filter.filter import SiteFilter
from phylocrf.genefinder.training.corpus import Corpus
from phylocrf.genefinder.training.sets import Corpora
from phylocrf.genefinder.training.steps import fit_gene_model, new_filter
from phylocrf.genefinder.training.unannotated import leave_unannotated_open
from phylocrf.io.files import open_output, read_text
from phylocrf.io.genome import Genome
from phylocrf.learning.fitting import Run
from phylocrf.learning.schedule import GENERATIVE
from phylocrf.parallel import Workers
from phylocrf.studies.design import Fold, Variant, first_genes
from phylocrf.verbs.evaluate import within

BLOCK = 20_000  # neighbouring genes err together, so the bootstrap resamples them together
_LONGEST_RECORD = 2**28


class Job(NamedTuple):
    variant: Variant
    fold: Fold


class Outcome(NamedTuple):
    blocks: dict[str, list]  # for each block of the genome, the four counts of each level
    seconds: float  # of CPU time to train
    branches: dict[str, list[float]]  # the trained lengths for each class, by node

    def write(self, path: Path) -> None:
        with open_output(path) as stream:
            json.dump(self._asdict(), stream)

    @classmethod
    def read(cls, path: Path) -> Outcome:
        try:
            return cls(**json.loads(read_text(path, _LONGEST_RECORD)))
        except TypeError, ValueError:
            problem = "this record of a run is damaged; delete it to run it again"
            raise InputError(problem, path) from None


@dataclass(frozen=True, eq=False)
class Runner:
    """The inputs that all the runs of an experiment share."""

    genome: Genome
    tree: Tree
    transcripts: list[Transcript]
    code: GeneticCode
    seed: int
    # A site filter reads the target alone, so runs on the same genes share one.
    site_filters: dict[tuple, SiteFilter | None] = field(default_factory=dict)

    def run(self, job: Job) -> Outcome:
        variant, fold = job
        target, *informants = self.genome.species
        genome = replace(
            self.genome,
            species=(target, *(name for name in informants if name in variant.inputs)),
            evidence={
                n: tracks for n, tracks in self.genome.evidence.items() if n in variant.inputs
            },
        )
        began = time.thread_time()
        model = self._train(genome, job)
        seconds = time.thread_time() - began
        # Genes that run off the test regions are left out on both sides.
        padded = genome.known_parts([region.widened(model.long_gene) for region in fold.test])
        genes = find_genes(model, genome, padded, Workers(1), detail=Detail(overlaps=True))
        predicted = within(genes, fold.test)
        blocks = count_by_block(within(self.transcripts, fold.test), predicted)
        return Outcome(blocks, seconds, _branch_lengths(model))

    def _train(self, genome: Genome, job: Job) -> Model:
        variant, (regions, _) = job
        recipe = variant.recipe
        if variant.genes:
            regions = first_genes(regions, self.transcripts, variant.genes)
        run = Run(Workers(1), self.seed)
        grammar = recipe.grammar(self.code)
        corpus = Corpus.gather(genome, self.transcripts, regions, grammar)
        corpus = leave_unannotated_open(corpus, run.workers)
        corpora = Corpora.of(corpus, self.tree)
        key = (*regions, grammar, recipe.site_filter, recipe.training.objective == GENERATIVE)
        if key not in self.site_filters:
            self.site_filters[key] = new_filter(corpora, recipe, run)
        return fit_gene_model(corpora, recipe, run, site_filter=self.site_filters[key])


def count_by_block(
    reference: Sequence[Transcript], predicted: Sequence[Transcript]
) -> dict[str, list]:
    sides = [(gene, side) for side, genes in enumerate((reference, predicted)) for gene in genes]
    blocks: dict[str, tuple[list, list]] = defaultdict(lambda: ([], []))
    for locus in group_loci(sides, lambda pair: pair[0].region):
        leftmost, _ = locus[0]
        for gene, side in locus:
            blocks[f"{leftmost.sequence}:{leftmost.start // BLOCK}"][side].append(gene)
    accuracies = {name: compare(*genes) for name, genes in blocks.items()}
    return {
        name: [list(astuple(level)) for level in (each.base, each.exon, each.gene)]
        for name, each in accuracies.items()
    }


def _branch_lengths(model: Model) -> dict[str, list[float]]:
    classes = model.setting.layout.classes
    for name, feature in model.scorer.features.items():
        if isinstance(feature, TreeCodons):
            by_label = feature.typical_lengths(model.crf.weights[name])
            return {label: lengths.tolist() for label, lengths in by_label.items()}
        if isinstance(feature, Phylogeny):
            lengths = feature.model.branch_lengths(model.crf.weights[name])
            by_context = lengths.reshape(-1, len(classes), len(model.tree))
            return dict(zip(classes, by_context.mean(axis=0).tolist(), strict=True))
    return {}
