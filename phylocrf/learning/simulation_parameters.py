"""A generative summary of the training data. A CRF gives only labels, so simulation needs this."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from phylocrf.data.layout import LabelCounts
from phylocrf.data.window import Window
from phylocrf.features.base import Arrays, FeatureContext, Sample, Truth
from phylocrf.features.kmers import markov_logs, tally_classes
from phylocrf.features.phylogeny import Phylogeny
from phylocrf.features.view import View

KMER = 4
SIGNAL_OFFSETS = np.arange(-24, 12)
_QUANTILES = np.linspace(0, 1, 201)
_MOST_ROWS = 1000  # rates are fitted to no more windows than make this many rows
_STORED_AS = "simulation"


class SimulationParameters(NamedTuple):
    markov: np.ndarray  # (classes, k-mers) P(last base | those before)
    lengths: np.ndarray  # (segment types, quantiles) zeros for a type that never occurred
    uses: np.ndarray  # (transitions,)
    counts: np.ndarray  # (segment types,)
    # How each class evolves, relative to the tree's lengths. Empty without informants.
    speeds: np.ndarray = np.zeros(0)  # (classes,)
    exchangeabilities: np.ndarray = np.zeros(0)  # (classes, 6)
    frequencies: np.ndarray = np.zeros(0)  # (classes, 4)
    signals: np.ndarray = np.zeros(0)  # (signals, offsets, bases) empty for labels

    def to_stored(self) -> Arrays:
        return {f"{_STORED_AS}/{name}": array for name, array in self._asdict().items()}

    @classmethod
    def from_stored(cls, arrays: Arrays) -> SimulationParameters:
        return cls(*(arrays[f"{_STORED_AS}/{name}"].astype(float) for name in cls._fields))


def estimate_simulation_parameters(
    setting: FeatureContext,
    labelled: Iterable[tuple[Window, np.ndarray]],
    label_counts: LabelCounts,
) -> SimulationParameters:
    """`labelled` gives windows with the class of each position, or a negative number."""
    phylogeny = Phylogeny(setting, lengths="scaled")
    species = len(setting.species)
    kmer_counts = np.zeros((len(setting.layout.classes), 4**KMER + 1))
    columns: list[tuple[object, Truth]] = []
    for window, classes in labelled:
        view = View(window)
        tally_classes(kmer_counts, classes, view.kmers(KMER))
        if species > 1 and len(columns) * species < _MOST_ROWS:
            columns.append((phylogeny.prepare(view), Truth(classes, np.zeros(0, bool))))

    quantiles = [
        np.quantile(found if len(found) else [0], _QUANTILES) for found in label_counts.lengths
    ]
    parameters = SimulationParameters(
        markov=np.exp(markov_logs(kmer_counts[:, :-1])),
        lengths=np.array(quantiles),
        uses=label_counts.uses,
        counts=np.array([len(found) for found in label_counts.lengths]),
    )
    if not columns:
        return parameters
    weights = phylogeny.count(Sample(columns, label_counts))
    tree_lengths = phylogeny.model.branch_lengths(weights)[:, :-1].sum(axis=1)
    matrices = [phylogeny.model.rate_matrix(weights, label) for label in range(len(kmer_counts))]
    return parameters._replace(
        speeds=tree_lengths / max(setting.tree.lengths[:-1].sum(), 1e-9),
        exchangeabilities=np.array([matrix.exchangeabilities for matrix in matrices]),
        frequencies=np.array([matrix.frequencies for matrix in matrices]),
    )
