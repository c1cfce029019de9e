"""Seeing how a first pass does on genes that it has not learnt, when there are none to spare.

A model of a few hundred genes knows them by heart. It sets its bar for a gene by them, and so
misses many new ones, and it leaves the second pass no mistakes to learn from.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phylocrf.data.intervals import subtract
from phylocrf.data.region import merge_regions
from phylocrf.genefinder.gene_crf import GeneCRF
from phylocrf.genefinder.training.examples import make_example
from phylocrf.genefinder.training.pieces import Piece
from phylocrf.genefinder.training.sets import Corpora
from phylocrf.io.genome import Genome
from phylocrf.parallel import Workers

_FOLDS = 3
_LEAST_PIECES = 9  # of a set, to deal out among the folds
_SHORTEST_PIECE = 5000
_BONUSES = np.arange(0, 3.1, 0.5)
_NOISE = 0.008  # of F1; the least bonus that comes so near to the best is taken


class Fold(NamedTuple):
    """For each set, some of its pieces."""

    training: list[list[Piece]]
    held_out: list[list[Piece]]


def make_folds(corpora: Corpora, piece_length: int) -> list[Fold]:
    """There are none if the genes cannot be parted."""
    folds = [Fold([], []) for _ in range(_FOLDS)]
    for corpus, _, _ in corpora.sets:
        length = min(piece_length, max(corpus.bases // _LEAST_PIECES, _SHORTEST_PIECE))
        pieces = corpus.cut(length, whole_genes=True)
        for number, fold in enumerate(folds):
            held_out = pieces[number::_FOLDS]
            regions = merge_regions(region for piece in held_out for region in piece.regions)
            fold.held_out.append(held_out)
            fold.training.append(replace(corpus, parts=subtract(corpus.parts, regions)).pieces)
    has_genes = (any(p.has_genes for pieces in side for p in pieces) for f in folds for side in f)
    return folds if all(has_genes) else []


class HeldOut(NamedTuple):
    """Some pieces, with a first pass that has not seen them."""

    crf: GeneCRF
    genome: Genome
    pieces: Sequence[Piece]


def best_bonus(trials: Sequence[HeldOut], workers: Workers) -> float:
    """What each signal must be given, for a high F1 of the sites on the best parse."""
    tallies = [
        tally
        for crf, genome, pieces in trials
        for tally in workers.map(_tally, pieces, workers.share(crf), workers.share(genome))
    ]
    right, found_or_true = np.sum(tallies, axis=0)
    f1 = 2 * right / found_or_true
    return float(_BONUSES[np.argmax(f1 >= f1.max() - _NOISE)])


def _tally(crf: GeneCRF, genome: Genome, piece: Piece) -> np.ndarray:
    """(2, bonuses) the true sites that are found, and the sum of those found and those true."""
    prepared, labels, _ = make_example(crf, genome, piece)
    potentials = crf.potentials(prepared)
    is_true = labels.boundaries > 0
    is_judged = labels.boundaries != 0
    tally = []
    for bonus in _BONUSES:
        favoured = replace(potentials, boundary=potentials.boundary + bonus * is_judged)
        found = labels.free.best_counts(favoured)[1].boundary
        tally.append((found @ is_true, found @ is_judged + is_true.sum()))
    return np.transpose(tally)
