"""What the genes of all eukaryotes have in common. It anchors a model that teaches itself."""

import numpy as np

from phylocrf.features.base import Arrays
from phylocrf.features.frames import TO_START, UPSTREAM, OpenFrames
from phylocrf.features.mask import Mask
from phylocrf.features.signals import Signals
from phylocrf.learning.scorer import Nested, Scorer

SHORTEST_INTRON = 20  # Some ciliates and algae come near it.

# For each signal, the offset of a first base, and from there on the shares of A, C, G and T.
_PYRIMIDINES = (0.18, 0.25, 0.13, 0.44)
_CONSENSUS = {
    "start": (
        -3,
        [(0.55, 0.10, 0.27, 0.08), (0.35, 0.30, 0.15, 0.20), (0.35, 0.30, 0.20, 0.15)],
    ),
    "donor": (
        -3,
        [
            (0.33, 0.33, 0.18, 0.16),
            (0.55, 0.13, 0.13, 0.19),
            (0.15, 0.08, 0.62, 0.15),
            (0.00, 0.00, 1.00, 0.00),
            (0.00, 0.01, 0.00, 0.99),
            (0.62, 0.03, 0.28, 0.07),
            (0.62, 0.12, 0.08, 0.18),
            (0.09, 0.06, 0.73, 0.12),
            (0.15, 0.14, 0.13, 0.58),
        ],
    ),
    "acceptor": (
        -13,
        [
            *[_PYRIMIDINES] * 8,
            (0.13, 0.24, 0.10, 0.53),
            (0.28, 0.22, 0.22, 0.28),
            (0.07, 0.57, 0.01, 0.35),
            (1.00, 0.00, 0.00, 0.00),
            (0.00, 0.00, 1.00, 0.00),
            (0.26, 0.15, 0.42, 0.17),
        ],
    ),
}
_RAREST_BASE = 1e-3
# A ribosome scans for the first start codon, so a true one seldom has another before it in frame.
_LATER_START = -2.0
_MASKED_CODING_BASE = -0.03


def consensus_odds(signals: Signals, composition: np.ndarray) -> np.ndarray:
    """A counted table for a genome whose bases have these shares, which tint the consensus too."""
    grammar = signals.setting.grammar
    odds = np.zeros((len(signals.rows.signal), 4))
    for row, (kind, offset) in enumerate(np.hstack(signals.rows).tolist()):
        signal = grammar.signals[kind]
        first, shares = _CONSENSUS.get(signal.name, (0, []))
        width = len(signal.motifs[0])
        if 0 <= offset - first < len(shares):
            tinted = shares[offset - first] * np.sqrt(composition)
            odds[row] = np.log(np.maximum(tinted / tinted.sum(), _RAREST_BASE) / composition)
        elif 0 <= offset - signal.offset < width and not signal.like:
            odds[row] = np.log(4) - np.log(len(signal.motifs)) / width
    by_kmer = np.tile(odds, 4 ** (signals.k - 1))
    return np.pad(by_kmer, ((0, 0), (0, 1)))[None]


def consensus_weights(scorer: Scorer) -> Nested:
    """The weights of those features that mean the same in any species."""
    weights = {}
    for name, feature in scorer.features.items():
        start: Arrays = {key: each.start.copy() for key, each in scorer.parameters[name].items()}
        if isinstance(feature, OpenFrames) and start:
            # The last bin is for a frame with no start codon before its stop codon.
            by_distance = start["by1"].reshape(feature.shape)[UPSTREAM + TO_START, :, :-1]
            by_distance[feature.setting.grammar.is_start] = _LATER_START
            weights[name] = start
        elif isinstance(feature, Mask) and start:
            classes = feature.setting.layout.classes[feature.classes]
            start["masked"][np.char.startswith(classes, "codon")] = _MASKED_CODING_BASE
            weights[name] = start
    return weights
