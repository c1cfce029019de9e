from collections import Counter

import numpy as np
import pytest

from phylocrf.phylo.columns import ColumnCounts, Columns, number_keys, pool_columns


@pytest.mark.parametrize("species", [1, 13, 20, 21, 95])
def test_distinct_columns(species):
    random = np.random.default_rng(0)
    bases = random.integers(7, size=(species, 40_000)).astype(np.uint8)[
        :, random.integers(40_000, size=70_000)
    ]
    columns = Columns.of(bases)
    np.testing.assert_array_equal(columns.distinct[:, columns.index], np.minimum(bases, 4))
    assert columns.distinct.shape == np.unique(np.minimum(bases, 4), axis=1).shape


def test_keys_are_numbered_in_order_of_appearance():
    keys = np.random.default_rng(0).integers(50_000, size=100_000).astype(np.uint64)
    numbers = {}
    expected = [numbers.setdefault(key, len(numbers)) for key in keys.tolist()]
    index, first = number_keys(keys)
    assert index.tolist() == expected
    assert first.tolist() == sorted(np.unique(keys, return_index=True)[1])


def test_pooled_columns_add_up():
    parts = np.random.default_rng(0).integers(5, size=(2, 3, 500)).astype(np.uint8)
    pooled = pool_columns([ColumnCounts.of(part) for part in parts])
    found = dict(zip(map(bytes, pooled.columns.T), pooled.counts[0], strict=True))
    assert found == Counter(map(bytes, np.hstack(parts).T))
