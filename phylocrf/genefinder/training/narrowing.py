"""Making the site filter only as wide as a trained gene finder turns out to need.

In some genomes the full model finds true sites that the filter's small one makes little of. In
others, looking at such sites only costs time.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phylocrf.data.candidates import NOT_FOUND
from phylocrf.features.view import View
from phylocrf.genefinder.gene_crf import GeneCRF
from phylocrf.genefinder.site_filter.filter import SiteFilter
from phylocrf.genefinder.training.pieces import Piece
from phylocrf.genefinder.training.trial import Trial
from phylocrf.io.genome import Genome
from phylocrf.parallel import Workers

_TOLERATED_LOSS = 0.0015  # of the true sites that are found
# Of all the true sites. The model has seen the trial's genes, which hides part of the loss above.
_TOLERATED_TOTAL_LOSS = 0.02


class _TrueSites(NamedTuple):
    is_found: np.ndarray  # (sites,) on the best parse
    is_kept: np.ndarray  # (filters, sites)


def narrowest(
    crf: GeneCRF, filters: Sequence[SiteFilter | None], trial: Trial, workers: Workers
) -> SiteFilter | None:
    """Choose among ever wider filters, the last of which is the CRF's own."""
    narrower = [replace(crf.first_pass, site_filter=each) for each in filters]
    by_piece = list(workers.map(_judge, trial.pieces, crf, narrower, trial.genome))
    is_found = np.concatenate([sites.is_found for sites in by_piece])
    for site_filter, is_kept in zip(filters, np.hstack([s.is_kept for s in by_piece]), strict=True):
        loses_found = np.sum(is_found & ~is_kept) > _TOLERATED_LOSS * np.sum(is_found)
        loses_true = np.sum(~is_kept) > _TOLERATED_TOTAL_LOSS * len(is_kept)
        if not (loses_found or loses_true):
            return site_filter
    return filters[-1]


def _judge(crf: GeneCRF, narrower: list[GeneCRF], genome: Genome, piece: Piece) -> _TrueSites:
    window = genome.joined_window(piece.regions)
    true_sites = piece.sites()
    views = crf.views(window)
    inference = crf.infer(views)
    on_path = inference.decoder.lattice.site[inference.best_junctions]
    numbers = _numbers(views, true_sites)
    is_found = np.isin(numbers, on_path) & (numbers != NOT_FOUND)
    is_kept = [_numbers(each.views(window), true_sites) != NOT_FOUND for each in narrower]
    return _TrueSites(is_found, np.array(is_kept))


def _numbers(views: list[View], sites: list[np.ndarray]) -> np.ndarray:
    """Each site's number among the candidates of both strands, or NOT_FOUND."""
    plus, minus = (view.candidates.find(*rows.T) for view, rows in zip(views, sites, strict=True))
    return np.append(plus, np.where(minus == NOT_FOUND, NOT_FOUND, minus + views[0].site_count))
