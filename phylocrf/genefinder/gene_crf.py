"""A CRF whose labels are the parts of genes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phylocrf.caching import cached_property
from phylocrf.crf.semimarkov import Inference, SemiMarkov
from phylocrf.data.candidates import no_flags
from phylocrf.data.grammar import Grammar
from phylocrf.data.layout import GeneLayout
from phylocrf.data.window import Window
from phylocrf.features.evidence import supported_ends
from phylocrf.features.view import View
from phylocrf.genefinder.junctions import Junctions, junctions_of
from phylocrf.genefinder.orf_graph import build_lattice
from phylocrf.genefinder.site_filter.filter import SiteFilter
from phylocrf.genefinder.sites import all_candidates
from phylocrf.learning.model import CRF


@dataclass(frozen=True, eq=False, repr=False)
class GeneCRF(CRF):
    """A gene model's features with their weights and its `grammar`. It is the model's `crf`.

    :param scorer: The features, as `scorer.features[name]`.
    :param weights: Their arrays, as `weights[feature][name]`.
    :param inverse_temperature: Scales every score, which calibrates and keeps the best path.
    :param site_filter: Discards hopeless sites. Without one, every motif is a candidate.
    """

    site_filter: SiteFilter | None = None

    @property
    def layout(self) -> GeneLayout:
        return self.scorer.setting.gene_layout

    @property
    def grammar(self) -> Grammar:
        return self.layout.grammar

    @cached_property
    def junctions(self) -> Junctions:
        return junctions_of(self.grammar)

    def views(self, window: Window, known_sites: Sequence[np.ndarray] = ()) -> list[View]:
        """Both strands with their candidates.

        `known_sites` pass the filter: for each strand, rows of a position, a kind and a phase.
        """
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
        listed = [view.segments for view in views] if self.scorer.lists_segments else []
        strands = [view.candidates for view in views]
        return SemiMarkov(build_lattice(self.junctions, views[0].target, strands, listed))

    def infer(self, views: Sequence[View]) -> Inference:
        potentials = self.potentials(self.scorer.prepare(views))
        return self.decoder(views).infer(potentials).sharpened(self.inverse_temperature)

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
