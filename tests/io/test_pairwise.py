"""Overlapping blocks are settled for each informant separately."""

import random

import numpy as np
import pytest

import phylocrf
from tests.helpers import flip_row, maf_text, write

LENGTH = 300


def random_block(chance, genome):
    """A target row and up to five informant rows, of which some may be of one species."""
    start = chance.randrange(0, LENGTH - 40, 20)
    size = chance.choice([20, 40])
    target = "".join(base + "-" * (chance.random() < 0.1) for base in genome[start : start + size])
    rows = [["t.c", start, size, "+", LENGTH, target]]
    for _ in range(chance.randrange(1, 6)):
        text = "".join(chance.choice([letter] * 4 + list("ACGT-")) for letter in target)
        name = f"{chance.choice('abc')}.{chance.choice('xy')}"
        rows.append([name, chance.randrange(9000), len(text) - text.count("-"), "+", 9999, text])
    return rows


@pytest.mark.parametrize("seed", range(10))
def test_pairwise_files_give_the_arrays_of_the_merged_file(tmp_path, seed):
    chance = random.Random(seed)
    genome = "".join(chance.choices("ACGT", k=LENGTH))
    blocks = [random_block(chance, genome) for _ in range(25)]
    merged = phylocrf.open_alignment(write(tmp_path, "merged.maf", maf_text(blocks)))["c", :]

    pairs = [[rows[0], row] for rows in blocks for row in rows[1:]]
    chance.shuffle(pairs)
    pairs[0] = [flip_row(row) for row in pairs[0]]
    files = [
        write(tmp_path, f"{name}.maf", maf_text([pair for pair in pairs if pair[1][0][0] == name]))
        for name in chance.sample("abc", 3)
    ]
    for given in (files, write(tmp_path, "joined.maf", maf_text(pairs))):
        window = phylocrf.open_alignment(given)["c", :]
        assert window.species == merged.species
        np.testing.assert_array_equal(window.bases, merged.bases)
        np.testing.assert_array_equal(window.insertions, merged.insertions)
    assert (merged.bases[1:] < 4).sum(axis=0).max() == 3
