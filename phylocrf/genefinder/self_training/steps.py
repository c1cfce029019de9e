"""The steps from a genome with no known genes to a model of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from phylocrf.data.errors import SelfTrainingError, TooFewSeedsError
from phylocrf.data.gene import Transcript
from phylocrf.data.grammar import Grammar
from phylocrf.data.layout import GeneLayout
from phylocrf.data.region import Region
from phylocrf.data.tree import Tree
from phylocrf.genefinder.model import Model
from phylocrf.genefinder.ready_evidence import reading, ready_sources, with_ready_features
from phylocrf.genefinder.self_training.agreement import (
    LIKENESS_TO_START,
    calibrated_by_agreement,
    exon_count,
    likeness_to_counted,
    sure_exons_found,
    worth,
    worth_by_agreement,
)
from phylocrf.genefinder.self_training.plausibility import require_consistent, require_plausible
from phylocrf.genefinder.self_training.rounds import (
    INVERSE_TEMPERATURE,
    Trainer,
    count_until_settled,
)
from phylocrf.genefinder.self_training.sample import GenomeSample
from phylocrf.genefinder.self_training.seeds import LEAST_SEEDS, find_seeds
from phylocrf.genefinder.self_training.starts import Start, choose_start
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
# Of the exons that a counted model is sure of, a bundled model finds 99% in its own species, and at
# most 85% in another's.
_FOUND_IF_FITTING = 0.96
_FOUND_IF_RIVAL = 0.8  # A model that finds fewer is worse than the counted one, however sure it is.
_FOUND_IF_RELATED = 0.5  # With fewer, its idea of the sequence would only mislead.
_FULLER = 1.1  # times as many exons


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
    sources = ready_sources(genome)
    models = {name: reading(model, sources) for name, model in models.items()}
    start = choose_start(models, trial, setting)
    if start:
        log.info("Starting from the model %s", start.name)
    recipe = recipe or (start.model.recipe if start else Recipe.load("default"))
    keeps_recipe = start is not None and recipe == start.model.recipe
    recipe = with_ready_features(recipe, sources, INVERSE_TEMPERATURE)
    job = _Job(
        sample=whole.resized(min(_SEEDS_TO_COUNT * spacing, _MOST_TO_LEARN)),
        large_sample=whole.resized(min(_SEEDS_TO_TRAIN * spacing, _MOST_TO_LEARN)),
        start=start,
        keeps_recipe=keeps_recipe,
        trainer=Trainer(setting, with_sources(recipe, [genome]), start and start.model, run),
    )
    if not (start and start.may_stand_in):
        return job.learn()
    if start.is_at_home and spacing > _SPARSE:
        return job.keep(start, "It fits this genome")
    try:
        return job.learn()
    except SelfTrainingError as error:
        log.warning("The model %s could not be adapted: %s", start.name, error.cause)
        return job.keep(start, "This genome resembles its own")


@dataclass(frozen=True, eq=False)
class _Job:
    sample: GenomeSample
    large_sample: GenomeSample
    start: Start | None
    keeps_recipe: bool  # of the start
    trainer: Trainer

    def learn(self) -> Model:
        sample = self.sample
        start = self.start
        seeds = find_seeds(sample.genome, sample.parts, sample.grammar)
        counted = self._counted_genes(seeds)
        inherited = sample.genes(start.model) if start else []
        share = sure_exons_found(counted, inherited) if counted else 1.0
        log.debug("The start finds %.1f%% of the counted model's sure exons", 100 * share)
        # A model that was counted from few seeds is often wrong where it is sure.
        if start and counted and share >= _FOUND_IF_FITTING - start.is_at_home / len(seeds) ** 0.5:
            return self.keep(start, "It fits this genome")

        is_rival = share >= _FOUND_IF_RIVAL
        # Where genes are sparse and there are no relatives, counting loses the faint ones.
        is_start_fuller = exon_count(inherited) > _FULLER * exon_count(counted)
        genes = inherited if is_rival and is_start_fuller else counted
        trainer = replace(self.trainer, inherits_sequence=share >= _FOUND_IF_RELATED)
        model = trainer.train(genes, [sample, sample, self.large_sample])
        found = sample.genes(model)
        require_plausible(found, model.crf, seeds, sample)
        require_consistent(found, genes)
        flattery = likeness_to_counted(found, counted) if genes is counted else LIKENESS_TO_START
        expected = worth_by_agreement(found, genes, flattery)
        log.debug("Its genes are worth %.0f, and the start's %.0f", expected, worth(inherited))
        if start and is_rival and expected < start.credit * worth(inherited):
            return self.keep(start, "Self-training did not improve on it")
        return calibrated_by_agreement(model, genes, sample, flattery)

    def keep(self, start: Start, reason: str) -> Model:
        """The model as it is, but for another recipe or further evidence, if those were given."""
        sample = self.large_sample
        trainer = self.trainer
        if self.keeps_recipe and set(sample.genome.evidence) <= set(start.model.evidence):
            log.info("%s, so it is used as it is", reason)
            return start.model
        log.info("%s, so what is new is trained on its genes", reason)
        genes = sample.genes(start.model)
        if not self.keeps_recipe:
            model = trainer.train(genes, [sample])
            return calibrated_by_agreement(model, genes, sample, LIKENESS_TO_START)
        corpora = Corpora.of(sample.corpus(genes), trainer.setting.tree)
        return fit_gene_model(corpora, trainer.recipe, trainer.run, base=start.model)

    def _counted_genes(self, seeds: Sequence[Transcript]) -> list[Transcript]:
        """They owe nothing to any trained model. A useful one can do without them."""
        try:
            if len(seeds) < LEAST_SEEDS:
                raise TooFewSeedsError(
                    f"there are only {len(seeds)} long open reading frames, too few to learn from"
                )
            log.info("Seeds: %s open reading frames", f"{len(seeds):,}")
            return count_until_settled(seeds, self.sample, self.trainer.setting)
        except SelfTrainingError as error:
            if not (self.start and self.start.is_useful):
                raise
            log.debug("%s", error)
            return []
