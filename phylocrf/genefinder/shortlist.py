"""Handing the likely sites, with their scores, from a gene finder's first pass to its second.

Content is cumulative, so all that the first pass paid along a segment can be moved to the
segment's two ends. The second pass then does no work for each base.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phylocrf.crf.lattice import NONE
from phylocrf.crf.semimarkov import Inference
from phylocrf.data.candidates import NOT_FOUND
from phylocrf.data.grammar import Frame
from phylocrf.data.tree import Tree
from phylocrf.features.view import EarlierScores, View
from phylocrf.genefinder.junctions import Junctions
from phylocrf.genefinder.orf_graph import junctions_of_sites

_LEAST_POSTERIORS = (1e-4, 0.02)
_POSTERIOR_PER_SPECIES = 0.005
_FACTOR_PER_SUBSTITUTION = 0.05
# The informants seldom make up for more than this score. A first pass that is unsure of everything
# would otherwise hand on every site.
_GREATEST_DEFICIT = 22.0
_SHORTEST_HOST = 600  # bases; a shorter intron has no room for a gene


def least_posterior(tree: Tree) -> float:
    """Each species adds to what a site costs, and each substitution to what it can gain."""
    least = _POSTERIOR_PER_SPECIES * len(tree.leaves) * _FACTOR_PER_SUBSTITUTION**tree.total_length
    return float(np.clip(least, *_LEAST_POSTERIORS))


@dataclass(frozen=True)
class Shortlist:
    """Which sites the second pass looks at."""

    inverse_temperature: float  # of the first pass

    def __post_init__(self) -> None:
        if not 0 < self.inverse_temperature < 1000:
            raise ValueError("the first pass's inverse temperature is out of range")

    def views(
        self,
        views: Sequence[View],
        inference: Inference,
        known_sites: Sequence[np.ndarray],
        tree: Tree,
        *,
        keeps_edges: bool = False,
        nested_in: Junctions | None = None,
    ) -> list[View]:
        """Both strands with fewer candidates. `inference` is the first pass over `views`.

        Given the grammar's junctions as `nested_in`, it looks for genes inside long introns too.
        """
        calibrated = inference.sharpened(self.inverse_temperature)
        posterior = calibrated.boundary_marginals
        if nested_in:
            posterior = np.maximum(posterior, _within_introns(nested_in, calibrated))
        scores = inference.scores
        # The labels that one junction closes all read the same content.
        at_junctions = scores.opening + scores.closing[:, 0]
        junctions = junctions_of_sites(inference.decoder.lattice.site)
        at_sites = at_junctions[junctions[: len(posterior)]]

        least = max(least_posterior(tree), np.exp(-_GREATEST_DEFICIT * self.inverse_temperature))

        narrowed: list[View] = []
        first_site = 0
        first_segment = 0
        for strand, view in enumerate(views):
            sites = view.candidates
            span = slice(first_site, first_site + len(sites))
            is_kept = posterior[span] >= least
            if len(known_sites):
                known = sites.find(*known_sites[strand].T)
                is_kept[known[known != NOT_FOUND]] = True
            if keeps_edges:
                is_kept |= sites.grammar.is_edge[sites.kind]
            kept = np.flatnonzero(is_kept)
            fewer = view.with_candidates(sites.select(kept))
            segment = np.zeros(len(fewer.segments))
            if len(scores.segment):
                listed = scores.segment[first_segment : first_segment + len(view.segments)]
                segment = _look_up(view.segments, listed, kept[fewer.segments], len(sites))
                first_segment += len(listed)
            fewer.earlier_scores = EarlierScores(
                boundary=at_sites[span][kept],
                duration=0.0 if strand else scores.duration,
                segment=segment,
            )
            narrowed.append(fewer)
            first_site = span.stop
        return narrowed


def _within_introns(junctions: Junctions, inference: Inference) -> np.ndarray | float:
    """The posteriors of the sites in likely long introns, if there were no other sites."""
    lattice = inference.decoder.lattice
    is_intron = np.array([label.state.frame is Frame.HELD for label in junctions.labels] + [False])
    opened = is_intron[lattice.syntax.opens].astype(float) - is_intron[lattice.syntax.closes[:, 0]]
    is_inside = np.cumsum(inference.usage.junction * opened[lattice.kind]) > 0.5
    first, last = np.flatnonzero(np.diff(is_inside, prepend=False, append=False)).reshape(-1, 2).T
    is_long = lattice.position[last] - lattice.position[first] >= _SHORTEST_HOST
    if not is_long.any():
        return 0.0
    is_kept = lattice.site == NONE
    for start, end in zip(first[is_long].tolist(), last[is_long].tolist(), strict=True):
        is_kept[start + 1 : end] = True
    return inference.keeping(np.flatnonzero(is_kept)).boundary_marginals


def _look_up(
    segments: np.ndarray, scores: np.ndarray, wanted: np.ndarray, sites: int
) -> np.ndarray:
    """The score of each wanted pair of sites, or 0 if it is not among the segments."""
    keys = np.append(segments @ [sites, 1], sites**2)
    order = keys.argsort()
    wanted_keys = wanted @ [sites, 1]
    found = order[np.searchsorted(keys[order], wanted_keys)]
    return np.where(keys[found] == wanted_keys, np.append(scores, 0)[found], 0)
