"""A generative summary of the training data. A CRF gives only labels, so simulation needs this."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from phylocrf.data.candidates import SIGNALS
from phylocrf.data.layout import Census
from phylocrf.data.window import Window
from phylocrf.features.base import Arrays, Sample, Setting, Truth
from phylocrf.features.kmers import markov_logs, tally_classes
from phylocrf.features.phylogeny import Phylogeny
from phylocrf.features.view import View
from phylocrf.genefinder.training.corpus import Corpus

KMER = 4
SIGNAL_OFFSETS = np.arange(-24, 12)
_QUANTILES = np.linspace(0, 1, 201)
_PIECES = 60


class Portrait(NamedTuple):
    markov: np.ndarray  # (classes, k-mers) P(last base | those before)
    lengths: np.ndarray  # (segment types, quantiles); zeros for a type that never occurred
    uses: np.ndarray  # (transitions,)
    counts: np.ndarray  # (segment types,)
    # How each class evolves, relative to the tree's lengths. Empty without informants.
    speeds: np.ndarray  # (classes,)
    exchangeabilities: np.ndarray  # (classes, 6)
    frequencies: np.ndarray  # (classes, 4)
    signals: np.ndarray  # (signals, offsets, bases); empty for labels

    def to_stored(self) -> Arrays:
        return {f"portrait/{name}": array for name, array in self._asdict().items()}

    @classmethod
    def from_stored(cls, arrays: Arrays) -> "Portrait":
        return cls(*(arrays[f"portrait/{name}"].astype(float) for name in cls._fields))


def draw_portrait(
    setting: Setting, labelled: Iterable[tuple[Window, np.ndarray]], census: Census
) -> Portrait:
    """`labelled` gives windows with the class of each position, or a negative number."""
    classes, evolution = len(setting.layout.classes), Phylogeny(setting, lengths="scaled")
    counts = np.zeros((classes, 4**KMER + 1))
    columns: list[tuple[object, Truth]] = []
    for window, own in labelled:
        view = View(window)
        tally_classes(counts, own, view.kmers(KMER))
        if len(setting.species) > 1 and len(columns) * len(setting.species) < 1000:
            columns.append((evolution.prepare(view), Truth(own, np.zeros(0, bool))))
    speeds, exchangeabilities, frequencies = np.zeros((3, 0))
    if columns:
        weights, model = evolution.count(Sample(columns, census)), evolution.model
        speeds = model.branch_lengths(weights)[:, :-1].sum(axis=1) / max(
            setting.tree.lengths[:-1].sum(), 1e-9
        )
        matrices = [model.rate_matrix(weights, label) for label in range(classes)]
        exchangeabilities = np.array([matrix.exchangeabilities for matrix in matrices])
        frequencies = np.array([matrix.frequencies for matrix in matrices])
    return Portrait(
        np.exp(markov_logs(counts[:, :-1])),
        np.array([np.quantile(own if len(own) else [0], _QUANTILES) for own in census.lengths]),
        census.uses,
        np.array([len(own) for own in census.lengths]),
        speeds,
        exchangeabilities,
        frequencies,
        np.zeros(0),
    )


def draw_gene_portrait(corpus: Corpus, setting: Setting) -> Portrait:
    """Only the plus strand's genes are read."""
    genome, signals = (
        corpus.genome.with_species(setting.species),
        np.full((len(SIGNALS), len(SIGNAL_OFFSETS), 8), 0.2),
    )

    def labelled() -> Iterable[tuple[Window, np.ndarray]]:
        for piece in corpus.sample(_PIECES):
            window = genome.joined_window(piece.regions)
            position, kind, _ = piece.signals("+").T
            bases = window.target[position[:, None] + SIGNAL_OFFSETS]
            np.add.at(signals, (kind[:, None], np.arange(len(SIGNAL_OFFSETS)), bases), 1)
            classes = piece.classes(window.target)
            yield window, np.where(classes < len(setting.layout.classes), classes, -1)

    portrait = draw_portrait(setting, labelled(), corpus.census)
    return portrait._replace(signals=signals[..., :4] / signals[..., :4].sum(axis=2, keepdims=True))
