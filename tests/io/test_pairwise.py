"""Overlapping blocks are settled for each informant separately."""

import os
import random
import threading
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pytest

import phylocrf
from phylocrf.data.alphabet import decode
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


def slow_projection(blocks, informant):
    """One informant's bases and insertions, from a list of its aligned pairs."""
    candidates = {}
    for target, *rows in blocks:
        for row in rows:
            if row[0].partition(".")[0] == informant:
                candidates.setdefault((target[1], -target[2]), []).append(
                    aligned_pairs(target, row)
                )
    pairs = []
    for span in sorted(candidates):
        best = max(candidates[span], key=lambda found: sum(pair.matches for pair in found))
        taken_until = pairs[-1].position if pairs else -1
        pairs += [pair for pair in best if pair.position > taken_until]

    letters = [" "] * LENGTH
    insertions = [0] * LENGTH
    for pair in pairs:
        letters[pair.position] = pair.letter
    for left, right in pairwise(pairs):
        deleted = right.position - left.position - 1
        inserted = right.contig_position - left.contig_position - 1
        if left.contig == right.contig and inserted == 0:
            letters[left.position + 1 : right.position] = "-" * deleted
        elif left.contig == right.contig and deleted == 0 and 0 < inserted <= 1000:
            while inserted > 31:
                inserted -= 3
            insertions[left.position] = inserted
    return "".join(letters), insertions


class Pair(NamedTuple):
    position: int
    contig: str
    contig_position: int
    letter: str
    matches: bool


def aligned_pairs(target, row):
    pairs = []
    position = target[1]
    contig_position = row[1]
    for base, letter in zip(target[5], row[5], strict=True):
        if "-" not in (base, letter):
            pairs.append(Pair(position, row[0], contig_position, letter, letter == base))
        position += base != "-"
        contig_position += letter != "-"
    return pairs


def without_equal_rivals(blocks):
    """Drop rows that tie with an earlier one in span and matches, which a hash would settle."""
    seen = set()
    for target, *rows in blocks:
        kept = [target]
        for row in rows:
            matches = sum(pair.matches for pair in aligned_pairs(target, row))
            key = (row[0][0], target[1], target[2], matches)
            if key not in seen:
                seen.add(key)
                kept.append(row)
        yield kept


@pytest.mark.parametrize("seed", range(20))
def test_projection_and_counts_equal_the_slow_ones(tmp_path, seed):
    chance = random.Random(seed)
    genome = "".join(chance.choices("ACGT", k=LENGTH))
    blocks = list(without_equal_rivals(random_block(chance, genome) for _ in range(25)))
    opened = phylocrf.open_alignment(write(tmp_path, "a.maf", maf_text(blocks)))
    window = opened["c", :]
    tally = opened.alignment.tally
    for row, informant in enumerate(window.species[1:], 1):
        letters, insertions = slow_projection(blocks, informant)
        assert decode(window.bases[row]) == letters
        assert window.insertions[row].tolist() == insertions
        positions = [
            position
            for target, *rows in blocks
            if any(other[0][0] == informant for other in rows)
            for position in range(target[1], target[1] + target[2])
        ]
        assert tally.overlaps[informant] == len(positions) - len(set(positions))
    assert tally.covered == np.count_nonzero(window.target < 4)
    start = chance.randrange(LENGTH - 50)
    piece = opened["c", start : start + 50]
    np.testing.assert_array_equal(piece.bases, window.bases[:, start : start + 50])


@pytest.mark.parametrize("tree", [None, phylocrf.parse_tree("(t,a,b);")], ids=["no tree", "tree"])
@pytest.mark.parametrize("target", [None, "t"])
def test_pairwise_pipes_are_packed(tmp_path, tree, target):
    pipes = [
        pipe(tmp_path, "b", "a\ns t.c 2 4 + 8 GTAC\ns b.x 0 4 + 9 GTTC\n"),
        pipe(tmp_path, "a", "a\ns t.c 0 4 + 8 ACGT\ns a.x 0 3 + 9 A-GT\n"),
    ]
    phylocrf.pack(pipes, tmp_path / "store", tree=tree, target=target)
    window = phylocrf.open_alignment(tmp_path / "store")["c", :]
    assert list(map(decode, window.bases)) == ["ACGTACNN", "A-GT    ", "  GTTC  "]


def test_an_error_in_a_pipe_names_the_pipe(tmp_path):
    path = pipe(tmp_path, "input", "a\ns t.c 0 5 + 8 ACGT\n")
    with pytest.raises(phylocrf.InputError, match="input, line 2: the size field"):
        phylocrf.open_alignment(path)


def pipe(folder, name, text):
    os.mkfifo(folder / name)
    threading.Thread(target=(folder / name).write_text, args=[text], daemon=True).start()
    return folder / name
