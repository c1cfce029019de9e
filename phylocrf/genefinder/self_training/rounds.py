"""Predicting and learning in turn: first by counting, and then by training a recipe."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from phylocrf.data.gene import Transcript
from phylocrf.features.base import FeatureContext
from phylocrf.features.lengths import Lengths
from phylocrf.genefinder.evaluation import compare
from phylocrf.genefinder.junctions import junctions_of
from phylocrf.genefinder.model import LEAST_CONTEXT, Model
from phylocrf.genefinder.self_training.consensus import consensus_weights
from phylocrf.genefinder.self_training.counting import count_crf
from phylocrf.genefinder.self_training.generosity import genes_to_learn_from
from phylocrf.genefinder.self_training.plausibility import require_settled
from phylocrf.genefinder.self_training.sample import Finder, GenomeSample
from phylocrf.genefinder.self_training.seeds import with_vague_introns
from phylocrf.genefinder.training.corpus import Corpus
from phylocrf.genefinder.training.isochores import without_needless_gc
from phylocrf.genefinder.training.passes import Passes
from phylocrf.genefinder.training.sets import Corpora
from phylocrf.genefinder.training.steps import inherited_weights, simulation_parameters
from phylocrf.learning.fitting import Run
from phylocrf.learning.recipe import Recipe
from phylocrf.learning.schedule import Schedule
from phylocrf.learning.scorer import Nested, Scorer
from phylocrf.progress import log

_MOST_COUNTING_ROUNDS = 8
_SETTLED = 92.0  # exon F1 of one round against the last
# A model would fit its own genes with the features that found them, and learn no others. So those
# are hidden half of the time, the margin is wide, and the prior is weak.
_SCHEDULE = {"margin": 4.0, "dropout_below": Schedule.dropout_below, "prior": 0.5}
_MOST_EPOCHS = 3
_LEAST_STEPS = 50
INVERSE_TEMPERATURE = 0.2  # until the model is calibrated; that margin makes the scores large


def count_until_settled(
    seeds: Sequence[Transcript], sample: GenomeSample, setting: FeatureContext
) -> list[Transcript]:
    """Counting finds the genome's own splice sites and lengths."""

    def counted(corpus: Corpus, of_seeds: bool = False) -> list[Transcript]:
        crf = count_crf(corpus, setting, sample.workers, of_seeds=of_seeds)
        intron_lengths = corpus.label_counts.lengths[crf.layout.tail_type(crf.grammar.introns[0])]
        long_gene = Corpora.of(corpus, setting.tree).long_gene
        finder = Finder(crf, max(long_gene, intron_lengths.max(initial=0), LEAST_CONTEXT))
        return sample.genes(finder)

    corpus = Corpus.gather(sample.genome, seeds, sample.parts, sample.grammar)
    genes = counted(with_vague_introns(corpus), of_seeds=True)
    agreement = 0.0
    for _ in range(_MOST_COUNTING_ROUNDS):
        before = genes
        genes = counted(sample.corpus(before))
        agreement = compare(before, genes).exon.f1
        count = f"{len(genes):,}"
        log.info("Counting: %s genes, and %.0f%% of the exons as before", count, agreement)
        if agreement >= _SETTLED:
            break
    require_settled(agreement)
    return genes


@dataclass(frozen=True, eq=False)
class Trainer:
    setting: FeatureContext
    recipe: Recipe
    base: Model | None  # Its weights are the centre of the prior, but for those that are counted.
    run: Run
    inherits_sequence: bool = True  # If not, only the base's second pass is taken.

    def train(self, genes: Sequence[Transcript], samples: Sequence[GenomeSample]) -> Model:
        """One round for each sample. `genes` are those of the first."""
        model = self._fit(genes, samples[0])
        coding_share = sum(gene.coding_length for gene in genes) / samples[0].bases
        for sample in samples[1:]:
            model = self._fit(genes_to_learn_from(model, sample, coding_share), sample)
        return model

    def _fit(self, genes: Sequence[Transcript], sample: GenomeSample) -> Model:
        corpus = sample.corpus(genes)
        trusted = len(corpus.reference.parses)
        log.info("Training on %s of %s genes", f"{trusted:,}", f"{len(genes):,}")
        corpora = Corpora.of(corpus, self.setting.tree)
        recipe = without_needless_gc(self.recipe, corpora, None)
        grammar = corpus.grammar if recipe.scores_segments else corpus.grammar.without_lengths()
        layout = junctions_of(grammar).layout
        setting = replace(self.setting, layout=layout, intron_scale=corpora.intron_scale)
        scorer = Scorer(setting, recipe.build(setting))
        inherited = consensus_weights(scorer) | self._inherited(scorer, recipe)

        schedule = recipe.with_training(
            epochs=min(recipe.training.epochs, _MOST_EPOCHS),
            least_steps=min(recipe.training.least_steps, _LEAST_STEPS),
            **_SCHEDULE,
        )
        passes = Passes(corpora, [setting], schedule, self.run, inherited, recounts=True)
        site_filter = None
        if recipe.site_filter:
            counted = count_crf(corpus, setting, sample.workers)
            site_filter = counted.site_filter and replace(counted.site_filter, layout=layout)
        crf = passes.first(passes.first_scorer(scorer), site_filter)
        crf = replace(crf, inverse_temperature=INVERSE_TEMPERATURE)
        if recipe.second_pass_of(scorer.features):
            crf = passes.second(crf, scorer)
        return Model(
            recipe=recipe,
            crf=crf,
            simulation=simulation_parameters(corpus, setting),
            provenance=corpora.provenance | {"self_trained": True, "seed": self.run.seed},
            long_gene=corpora.long_gene,
            utrs=self.base.utrs if self.base and self.inherits_sequence else None,
        )

    def _inherited(self, scorer: Scorer, recipe: Recipe) -> Nested:
        """Lengths are each genome's own."""
        if not self.base:
            return {}
        second_pass = recipe.second_pass_of(scorer.features)
        return {
            name: weights
            for name, weights in inherited_weights(self.base, scorer, recipe).items()
            if self.inherits_sequence or name in second_pass
            if not isinstance(scorer.features[name], Lengths)
        }
