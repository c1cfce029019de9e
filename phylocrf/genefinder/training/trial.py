"""A trial run of a gene finder on a sample of its training genes, with no help from them."""

from typing import NamedTuple

import numpy as np

from phylocrf.genefinder.training.corpus import Corpus
from phylocrf.genefinder.training.pieces import Piece
from phylocrf.io.genome import Genome

_GENES = 1200
_MOST_BASES = 16_000_000


class Trial(NamedTuple):
    corpus: Corpus
    genome: Genome  # with the rows that the model reads
    pieces: list[Piece]

    @classmethod
    def on(cls, corpus: Corpus, genome: Genome, piece_length: int) -> Trial:
        pieces = [p for p in corpus.cut(piece_length, whole_genes=True) if p.has_genes]
        bases = sum(region.length for piece in pieces for region in piece.regions)
        step = np.ceil(max(len(corpus.reference.parses) / _GENES, bases / _MOST_BASES))
        return cls(corpus, genome, pieces[:: int(step)])
