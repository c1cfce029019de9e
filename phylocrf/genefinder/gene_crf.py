"""A CRF whose labels are the parts of genes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from phylocrf.crf.potentials import Potentials
from phylocrf.crf.semimarkov import Inference, SemiMarkov
from phylocrf.data.candidates import no_flags
from phylocrf.data.grammar import Grammar
from phylocrf.data.layout import GeneLayout
from phylocrf.data.window import Window
from phylocrf.features.evidence import supported_ends
from phylocrf.features.view import View
from phylocrf.genefinder.junctions import Junctions, junctions_of
from phylocrf.genefinder.orf_graph import build_lattice
from phylocrf.genefinder.shortlist import Shortlist
from phylocrf.genefinder.site_filter.filter import SiteFilter
from phylocrf.genefinder.sites import all_candidates
from phylocrf.learning.model import CRF
from phylocrf.learning.recipe import FIRST_PASS
from phylocrf.learning.scorer import Nested, Prepared, Scorer


@dataclass(frozen=True, eq=False, repr=False)
class GeneCRF(CRF):
    """A gene model's features with their weights and its `grammar`. It is the model's `crf`.

    :param scorer: The features, as `scorer.features[name]`.
    :param weights: Their arrays, as `weights[feature][name]`.
    :param inverse_temperature: Scales every score, which calibrates and keeps the best path.
    :param site_filter: Discards hopeless sites. Without one, every motif is a candidate.
    :param second_pass: The features that score only the sites that the others find likely.
    :param shortlist: Chooses those sites, if there is a second pass.
    :param exon_dependence: From 0 to 1, how far a gene's probability is moved from its posterior
        towards that of its least likely exon. It calibrates genes.
    """

    site_filter: SiteFilter | None = None
    second_pass: tuple[str, ...] = ()
    shortlist: Shortlist | None = None
    exon_dependence: float = 0.0

    @cached_property
    def first_pass(self) -> GeneCRF:
        """The same CRF without its second pass."""
        if not self.shortlist:
            return self
        scorer = self.scorer.only(set(self.scorer.features) - set(self.second_pass))
        factor = self.shortlist.inverse_temperature
        return replace(
            self, scorer=scorer, inverse_temperature=factor, second_pass=(), shortlist=None
        )

    def without(self, sources: Collection[str]) -> GeneCRF:
        """A second pass that is left with nothing of its own to add is dropped."""
        crf = replace(self, scorer=self.scorer.without(sources))
        return crf if crf.has_second_pass else crf.first_pass

    @property
    def has_second_pass(self) -> bool:
        return any(name in self.scorer.features for name in self.second_pass if name != FIRST_PASS)

    @cached_property
    def last_scorer(self) -> Scorer:
        """The features of the pass that has the last word. `views` are made for these."""
        if not self.shortlist:
            return self.scorer
        return replace(self.scorer.only(self.second_pass), has_content=False)

    @cached_property
    def tables(self) -> Nested:
        return self.last_scorer.expand(self.weights)

    def potentials(self, prepared: Prepared) -> Potentials:
        return self.last_scorer.potentials(self.tables, prepared)

    @property
    def layout(self) -> GeneLayout:
        return self.scorer.setting.gene_layout

    @property
    def grammar(self) -> Grammar:
        return self.layout.grammar

    @cached_property
    def junctions(self) -> Junctions:
        return junctions_of(self.grammar)

    def views(
        self, window: Window, known_sites: Sequence[np.ndarray] = (), *, keeps_nested: bool = False
    ) -> list[View]:
        """Both strands with their candidates.

        `known_sites` are among them: for each strand, rows of a position, a kind and a phase.
        With `keeps_nested`, so are those of genes that the first pass finds in others' introns.
        """
        if self.shortlist:
            views = self.first_pass.views(window, known_sites)
            inference = self.first_pass.infer_untempered(views)
            tree = self.scorer.setting.tree
            # A known gene may be cut by the window.
            has_known = len(known_sites) > 0
            nested_in = self.junctions if keeps_nested else None
            return self.shortlist.views(
                views, inference, known_sites, tree, keeps_edges=has_known, nested_in=nested_in
            )
        plus = View(window, self.scorer.setting.groups)
        views = [plus, plus.mirror()]
        if self.site_filter:
            strands = self.site_filter.candidates(views, self._forced(views, known_sites))
        else:
            strands = [all_candidates(view.target, self.grammar) for view in views]
        for view, candidates in zip(views, strands, strict=True):
            view.candidates = candidates
        return views

    def decoder(self, views: Sequence[View]) -> SemiMarkov:
        listed = [view.segments for view in views] if self.last_scorer.lists_segments else []
        strands = [view.candidates for view in views]
        return SemiMarkov(build_lattice(self.junctions, views[0].target, strands, listed))

    def infer(self, views: Sequence[View]) -> Inference:
        return self.infer_untempered(views).sharpened(self.inverse_temperature)

    def infer_untempered(self, views: Sequence[View]) -> Inference:
        return self.decoder(views).infer(self.potentials(self.last_scorer.prepare(views)))

    def _forced(self, views: Sequence[View], known_sites: Sequence[np.ndarray]) -> np.ndarray:
        """(strands, positions) a bit for each kind of site that is known or has evidence."""
        forced = no_flags((len(views), len(views[0])), self.grammar)
        for flags, view in zip(forced, views, strict=True):
            for source in view.forward.evidence:
                flags[supported_ends(view.evidence(source))] = np.iinfo(flags.dtype).max
        for flags, sites in zip(forced, known_sites, strict=False):
            position, kind, _ = sites.T
            np.bitwise_or.at(flags, position, (1 << kind).astype(flags.dtype))
        return forced
