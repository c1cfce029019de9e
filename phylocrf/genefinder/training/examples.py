"""From labelled pieces to the examples that an objective needs."""

import numpy as np

from phylocrf.data.candidates import Candidates
from phylocrf.genefinder.gene_crf import GeneCRF
from phylocrf.genefinder.training.pieces import Piece
from phylocrf.io.genome import Genome
from phylocrf.learning.examples import Example, allowed_classes, label_example


def make_example(crf: GeneCRF, genome: Genome, piece: Piece) -> Example:
    window = genome.joined_window(piece.regions)
    # A second pass often has few genes, and learns less if it may take the easiest isoform.
    takes_any_isoform = not crf.shortlist
    known_plus, known_minus = piece.sites(of_all_isoforms=takes_any_isoform)
    plus, minus = views = crf.views(window, [known_plus, known_minus])
    classes = piece.classes(window.target, crf.layout)
    boundaries = np.concatenate(
        [
            _judge_sites(plus.candidates, known_plus, classes),
            _judge_sites(minus.candidates, known_minus, classes[::-1]),
        ]
    )
    allowed = allowed_classes(classes, 1 + 2 * crf.layout.per_strand)
    if takes_any_isoform:
        piece.allow_isoforms(allowed, crf.layout)
    return label_example(crf.last_scorer, views, crf.decoder(views), classes, boundaries, allowed)


def _judge_sites(candidates: Candidates, known: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """1 for a site that the reference uses, -1 for one that it rules out, and otherwise 0."""
    is_labelled = (classes[candidates.position - 1] >= 0) & (classes[candidates.position] >= 0)
    is_signal = ~candidates.grammar.is_edge[candidates.kind]
    verdicts = np.append(-1 * (is_labelled & is_signal), 0).astype(np.int8)
    verdicts[candidates.find(*known.T)] = 1  # A site that is no candidate lands on the extra entry.
    return verdicts[:-1]
