"""Fitting the weights of a gene finder's first pass, and then those of its second."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import ceil
from typing import NamedTuple

from phylocrf.features.base import FeatureContext
from phylocrf.genefinder.gene_crf import GeneCRF
from phylocrf.genefinder.shortlist import Shortlist
from phylocrf.genefinder.site_filter.filter import SiteFilter
from phylocrf.genefinder.training.bonuses import with_bonus
from phylocrf.genefinder.training.calibration import Flattery, calibrated
from phylocrf.genefinder.training.cross_fitting import HeldOut, best_bonus, make_folds
from phylocrf.genefinder.training.narrowing import narrowest
from phylocrf.genefinder.training.pieces import Piece, whole_gene_piece
from phylocrf.genefinder.training.pooled_examples import PooledExamples
from phylocrf.genefinder.training.sets import Corpora
from phylocrf.genefinder.training.trial import Trial
from phylocrf.genefinder.transfer import transferred
from phylocrf.learning.fitting import Run, fit_weights
from phylocrf.learning.recipe import Recipe
from phylocrf.learning.schedule import GENERATIVE
from phylocrf.learning.scorer import Nested, Scorer
from phylocrf.progress import log

_WIDENINGS = (0, 1, 2, 3, 4)  # of the site filter's margin, that may be needed
_WIDENING_BY_LENGTH = 1.5  # at least this much for each substitution on the tree
_SECOND_PRIOR = 2.5  # times as precise; the second pass often has only a few aligned genes


class _Lesson(NamedTuple):
    """Pieces of one set, and the first pass whose mistakes on them the second learns from."""

    set_number: int
    first: GeneCRF
    pieces: Sequence[Piece]


@dataclass(frozen=True, eq=False)
class Passes:
    corpora: Corpora
    settings: Sequence[FeatureContext]  # one for each set
    recipe: Recipe
    run: Run
    inherited: Nested = field(default_factory=dict)  # the start, and the centre of the prior
    inherited_share: float = 0.0  # of the model, that is owed to other genes than these
    recounts: bool = False  # whether the counted tables among the inherited are counted afresh

    def first_scorer(self, scorer: Scorer) -> Scorer:
        return scorer.only(scorer.features.keys() - self.recipe.second_pass_of(scorer.features))

    def both(self, scorer: Scorer, site_filter: SiteFilter | None) -> GeneCRF:
        """`scorer` has the features of both passes."""
        first = self.first(self.first_scorer(scorer), site_filter)
        is_counted = self.recipe.training.objective == GENERATIVE
        lessons = [] if is_counted else self._cross_fitted(first)
        if lessons:
            bonus = best_bonus([self._held_out(lesson) for lesson in lessons], self.run.workers)
            log.debug("Each signal gets a bonus of %.1f", bonus)
            first = with_bonus(first, signal=bonus)
            lessons = [
                each._replace(first=with_bonus(each.first, signal=bonus)) for each in lessons
            ]
        widenings: Sequence[int] = (0,) if is_counted else _WIDENINGS
        if self.recipe.second_pass_of(scorer.features):
            first = self._calibrated(first)
            # The training genes hide how often telling informants rescue a site.
            least = min(int(_WIDENING_BY_LENGTH * scorer.setting.tree.total_length), widenings[-1])
            widenings = [by for by in widenings if by >= least]
        return self.after(first, scorer, widenings, lessons)

    def first(
        self,
        scorer: Scorer,
        site_filter: SiteFilter | None,
        pieces: Sequence[Sequence[Piece]] = (),
    ) -> GeneCRF:
        """`pieces` are those of each set to learn from; by default all."""
        crf = GeneCRF(scorer, weights={}, site_filter=site_filter)
        crfs = [replace(crf, scorer=self._for_set(n, scorer)) for n in range(len(self.settings))]
        pieces = pieces or [each.corpus.pieces for each in self.corpora.sets]
        return self._fit(crf, crfs, pieces, self.recipe, "Training")

    def after(
        self,
        first: GeneCRF,
        scorer: Scorer,
        widenings: Sequence[float],
        lessons: Sequence[_Lesson] = (),
    ) -> GeneCRF:
        """Add the second pass, if there is one, and then settle the limits and calibrate."""
        usual = first.site_filter
        filters = [usual.widened(by) for by in widenings] if usual else [None]
        crf = replace(first, site_filter=filters[-1])
        if self.recipe.second_pass_of(scorer.features):
            crf = self.second(crf, scorer, lessons)
        if len(filters) > 1:
            chosen = narrowest(crf, filters, self._trial(crf), self.run.workers)
            crf = replace(crf, site_filter=chosen)
        return self._calibrated(crf)

    def _cross_fitted(self, first: GeneCRF) -> list[_Lesson]:
        """With few genes, each piece gets a first pass that was trained without it."""
        if self.inherited or self.corpora.gene_count >= self.recipe.training.cross_fit_below:
            return []
        lessons = []
        for training, held_out in make_folds(self.corpora, self._long_piece):
            of_fold = self.first(first.scorer, first.site_filter, training)
            lessons += [_Lesson(number, of_fold, each) for number, each in enumerate(held_out)]
        return lessons

    def _seen(self, first: GeneCRF) -> list[_Lesson]:
        return [
            _Lesson(number, first, member.corpus.cut(self._long_piece, whole_genes=True))
            for number, member in enumerate(self.corpora.sets)
        ]

    def _held_out(self, lesson: _Lesson) -> HeldOut:
        setting = self.settings[lesson.set_number]
        genome = self.corpora.sets[lesson.set_number].corpus.genome
        crf = transferred(lesson.first, self.recipe, setting)
        crf = replace(crf, scorer=self._for_set(lesson.set_number, crf.scorer))
        return HeldOut(crf, genome.with_species(setting.species), lesson.pieces)

    def second(self, first: GeneCRF, scorer: Scorer, lessons: Sequence[_Lesson] = ()) -> GeneCRF:
        """Without `lessons`, it learns from the genes that the first pass has seen."""
        # Only few genes are cross-fitted, and they need fewer steps.
        least_steps = self.recipe.training.least_steps // (2 if lessons else 1)
        lessons = lessons or self._seen(first)
        names = self.recipe.second_pass_of(scorer.features)
        shortlist = Shortlist(first.inverse_temperature)
        crf = replace(first, scorer=scorer, second_pass=names, shortlist=shortlist)
        crfs = []
        pieces = []
        for lesson in lessons:
            known = transferred(lesson.first, self.recipe, self.settings[lesson.set_number])
            both = self._for_set(lesson.set_number, scorer).only({*known.scorer.features, *names})
            crfs.append(replace(crf, scorer=both, weights=known.weights))
            pieces.append(lesson.pieces if crfs[-1].has_second_pass else [])
        sets = [self.corpora.sets[lesson.set_number] for lesson in lessons]
        aligned = {lesson.set_number for lesson, some in zip(lessons, pieces, strict=True) if some}

        # There are few weights, and the pieces are long.
        schedule = self.recipe.training
        recipe = self.recipe.with_training(
            epochs=ceil(schedule.epochs / 4),
            least_steps=least_steps * len(aligned),
            batch=ceil(schedule.batch / 2),
            most_steps=ceil(schedule.most_steps / 8),
            prior=min(schedule.prior * _SECOND_PRIOR, 1e9),
            hide=0.0,
            objective=schedule.objective.replace("label-", "boundary-"),
        )
        by_lesson = replace(self, corpora=Corpora(sets))
        return by_lesson._fit(crf, crfs, pieces, recipe, "Training the second pass")

    def _for_set(self, number: int, scorer: Scorer) -> Scorer:
        """Those of some features that have something to read in one set."""
        setting = self.settings[number]
        genome = self.corpora.sets[number].corpus.genome
        features = Scorer(setting, self.recipe.build(setting)).only(scorer.features)
        return features.reading_only(genome.evidence)

    def _fit(
        self,
        crf: GeneCRF,
        crfs: Sequence[GeneCRF],
        pieces: Sequence[Sequence[Piece]],
        recipe: Recipe,
        task: str,
    ) -> GeneCRF:
        """`crfs` has the CRF as each set sees it."""
        pooled = PooledExamples.make(self.corpora, crf.last_scorer, crfs, pieces, self.run.workers)
        start = pooled.count(self.inherited, recounts=self.recounts)
        weights = fit_weights(pooled.scorer, recipe, pooled.examples, start, self.run, task)
        kept = {name: weights[name] for name in crf.last_scorer.features}
        return replace(crf, weights=crf.weights | kept)

    def _calibrated(self, crf: GeneCRF) -> GeneCRF:
        trial = self._trial(crf)
        flattery = Flattery.of_training(self.corpora.exon_count, trial, self.inherited_share)
        return calibrated(crf, trial, flattery, self.run.workers)

    def _trial(self, crf: GeneCRF) -> Trial:
        corpus = self.corpora.main.corpus
        genome = corpus.genome.with_species(crf.scorer.setting.species)
        return Trial.on(corpus, genome, self._long_piece)

    @property
    def _long_piece(self) -> int:
        return whole_gene_piece(self.corpora.long_gene)
