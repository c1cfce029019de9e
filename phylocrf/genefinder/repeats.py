"""Telling the genes of transposons and other repeats by the sequence that they share."""

from collections.abc import Sequence

import numpy as np

from phylocrf.data.alphabet import kmer_codes, reverse_complement

_KMER = 15


def repeated_shares(sequences: Sequence[np.ndarray], copies: int) -> np.ndarray:
    """For each sequence, the share of its k-mers that occur so often among them all."""
    if not sequences:
        return np.zeros(0)
    kmers = []
    for bases in sequences:
        forward = kmer_codes(bases, _KMER)[: 1 - _KMER]
        backward = kmer_codes(reverse_complement(bases), _KMER)[: 1 - _KMER]
        kmers.append(np.minimum(forward, backward[::-1]))
    _, which, counts = np.unique(np.concatenate(kmers), return_inverse=True, return_counts=True)
    lengths = np.array([len(each) for each in kmers])
    owners = np.repeat(np.arange(len(kmers)), lengths)
    return np.bincount(owners, counts[which] >= copies, len(kmers)) / np.maximum(lengths, 1)
