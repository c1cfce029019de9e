"""Random genomes and their relatives."""

import numpy as np

from phylocrf.data.alphabet import decode
from tests.helpers import write


def random_bases(length, seed):
    return decode(np.random.default_rng(seed).integers(4, size=length))


def mutated(text, share, seed=0, indels=0.0):
    """Change a share of the bases, and open an indel of up to 9 bases at the share `indels`."""
    rng = np.random.default_rng(seed)
    letters = list(text.upper())
    for at in np.flatnonzero(rng.random(len(text)) < share):
        letters[at] = "ACGT".replace(letters[at], "")[rng.integers(3)]
    for at in np.flatnonzero(rng.random(len(text)) < indels):
        length = rng.integers(1, 10)
        if rng.random() < 0.5:
            letters[at] += random_bases(length, at)
        else:
            letters[at : at + length] = [""] * len(letters[at : at + length])
    return "".join(letters)


def write_genome(folder, name, records):
    return write(folder, name, "".join(f">{title}\n{text}\n" for title, text in records.items()))


def row_of(genome, species, sequence):
    """One species' bases along a target's sequence, with a blank where it is unaligned."""
    window = genome[sequence, :]
    return decode(window.bases[window.species.index(species)])


def columns(genome):
    """All that the windows of a genome hold, in a form that can be compared."""
    windows = {name: genome[name, :] for name in genome.lengths}
    return genome.species, {
        name: (window.bases.tobytes(), window.insertions.tobytes(), window.masked.tobytes())
        for name, window in windows.items()
    }
