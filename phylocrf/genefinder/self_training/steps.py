"""The steps from a genome with no known genes to a model of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from phylocrf.data.errors import InputError, TrainingError
from phylocrf.data.gene import Transcript
from phylocrf.data.grammar import Grammar
from phylocrf.data.layout import GeneLayout
from phylocrf.data.region import Region
from phylocrf.data.tree import Tree
from phylocrf.features.base import FeatureContext
from phylocrf.genefinder.model import Model
from phylocrf.genefinder.self_training.plausibility import require_plausible
from phylocrf.genefinder.self_training.rounds import Trainer, count_until_settled
from phylocrf.genefinder.self_training.sample import GenomeSample, exon_probabilities, worth
from phylocrf.genefinder.self_training.seeds import LEAST_SEEDS, find_seeds
from phylocrf.genefinder.self_training.starts import Start, choose_start
from phylocrf.genefinder.training.calibration import Flattery
from phylocrf.genefinder.training.sets import Corpora
from phylocrf.genefinder.training.steps import fit_gene_model
from phylocrf.io.genome import Genome
from phylocrf.learning.context import make_context, with_sources
from phylocrf.learning.fitting import Run
from phylocrf.learning.recipe import Recipe
from phylocrf.progress import log

_SURVEY = 3_000_000  # bases
# The size of each sample, in seeds. A genome has about as many seeds as genes.
_SEEDS_TO_CHOOSE = 300
_SEEDS_TO_COUNT = 2000
_SEEDS_TO_TRAIN = 6000
_MOST_TO_CHOOSE = 6_000_000  # bases
_MOST_TO_LEARN = 30_000_000
_SPARSE = 20_000  # bases for each seed; a model counted from so few is no judge of another
_SURE = 0.9  # the posterior of an exon
# Of the exons that a counted model is sure of, a bundled model finds 99% in its own species, and at
# most 85% in another's.
_FOUND_IF_FITTING = 0.96
# Elsewhere than at home, a model overrates its genes. But counting can fail in a sparse genome.
_OVERRATING = 1.6
# A model that has both its weights and its genes from another shares that one's mistakes.
_LIKENESS_TO_START = Flattery(exons=0.08, genes=0.3)


def train_itself(
    genome: Genome,
    parts: Sequence[Region],
    tree: Tree,
    models: Mapping[str, Model],
    recipe: Recipe | None,
    grammar: Grammar,
    run: Run,
) -> Model:
    """Start from the best of some `models`, if there are any. Without a `recipe`, take its own."""
    setting = make_context(GeneLayout(grammar), tree, genome, parts, (recipe or Recipe()).clades)
    whole = GenomeSample(genome, parts, parts, grammar, run.workers)
    survey = whole.resized(_SURVEY)
    spacing = survey.bases / max(len(find_seeds(genome, survey.parts, grammar)), 1)
    trial = whole.resized(min(_SEEDS_TO_CHOOSE * spacing, _MOST_TO_CHOOSE))
    start = choose_start(models, trial, setting)
    if start:
        log.info("Starting from the model %s", start.name)
    job = _Job(
        sample=whole.resized(min(_SEEDS_TO_COUNT * spacing, _MOST_TO_LEARN)),
        large_sample=whole.resized(min(_SEEDS_TO_TRAIN * spacing, _MOST_TO_LEARN)),
        setting=setting,
        start=start,
        recipe=recipe or (start.model.recipe if start else Recipe.load("default")),
        run=run,
    )
    if not (start and start.is_at_home):
        return job.learn()
    if spacing > _SPARSE:
        return job.keep(start, "It fits this genome")
    try:
        return job.learn()
    except (InputError, TrainingError) as error:
        log.debug("%s", error)
        return job.keep(start, "This genome resembles its own, and is too small to learn more from")


@dataclass(frozen=True, eq=False)
class _Job:
    sample: GenomeSample
    large_sample: GenomeSample
    setting: FeatureContext
    start: Start | None
    recipe: Recipe
    run: Run

    def learn(self) -> Model:
        sample = self.sample
        start = self.start
        seeds = find_seeds(sample.genome, sample.parts, sample.grammar)
        counted = self._counted_genes(seeds)
        inherited = sample.genes(start.model) if start else []
        if start and counted and _fits(start, inherited, counted, len(seeds)):
            return self.keep(start, "It fits this genome")

        is_counting_better = counted and _OVERRATING * worth(counted) >= worth(inherited)
        genes = counted if is_counting_better else inherited
        trainer = self._trainer
        model = trainer.train(genes, [sample, sample, self.large_sample])
        flattery = Flattery() if is_counting_better else _LIKENESS_TO_START
        model = trainer.calibrate(model, genes, sample, flattery)
        found = sample.genes(model)
        log.debug("Worth: %.0f, %.0f, %.0f", worth(inherited), worth(counted), worth(found))
        if start and start.is_useful and worth(found) < worth(inherited):
            return self.keep(start, "Self-training did not improve on it")
        require_plausible(found, model.crf, seeds, sample)
        return model

    def keep(self, start: Start, reason: str) -> Model:
        """The model as it is, but for another recipe or further evidence, if those were given."""
        sample = self.large_sample
        recipe = with_sources(self.recipe, [sample.genome])
        if recipe == with_sources(start.model.recipe, [sample.genome.alone]):
            log.info("%s, so it is used as it is", reason)
            return start.model
        log.info("%s, so its genes are used to train what is new", reason)
        corpora = Corpora.of(sample.corpus(sample.genes(start.model)), self.setting.tree)
        return fit_gene_model(corpora, recipe, self.run, base=start.model)

    def _counted_genes(self, seeds: Sequence[Transcript]) -> list[Transcript]:
        """They owe nothing to any trained model. A useful one can do without them."""
        try:
            if len(seeds) < LEAST_SEEDS:
                raise InputError(
                    f"there are only {len(seeds)} long open reading frames, too few to learn from;"
                    " give more sequence"
                )
            log.info("Seeds: %s open reading frames", f"{len(seeds):,}")
            return count_until_settled(seeds, self.sample, self.setting).genes
        except (InputError, TrainingError):
            if self.start and self.start.is_useful:
                return []
            raise

    @property
    def _trainer(self) -> Trainer:
        recipe = with_sources(self.recipe, [self.sample.genome])
        return Trainer(self.setting, recipe, self.start and self.start.model, self.run)


def _fits(
    start: Start, inherited: Sequence[Transcript], counted: Sequence[Transcript], seeds: int
) -> bool:
    """A model that was counted from few seeds is often wrong where it is sure."""
    found = exon_probabilities(inherited)
    sure = [exon for exon, posterior in exon_probabilities(counted).items() if posterior >= _SURE]
    share = np.mean([exon in found for exon in sure] or [0])
    log.debug("It finds %.1f%% of the sure exons", 100 * share)
    return bool(share >= _FOUND_IF_FITTING - start.is_at_home / np.sqrt(seeds))
