from collections import Counter

import numpy as np

from phylocrf import TreePotentials, Window, parse_tree
from phylocrf.data.alphabet import GAP, UNALIGNED, UNKNOWN
from phylocrf.data.layout import Layout
from phylocrf.features.base import Sample, Setting, Truth
from phylocrf.features.phylogeny import Phylogeny
from phylocrf.features.view import View
from phylocrf.learning.scorer import Scorer
from phylocrf.phylo.clades import consensus, group_informants
from phylocrf.phylo.columns import Columns
from phylocrf.phylo.evolution import evolve
from phylocrf.phylo.fitting import fit_potentials
from phylocrf.phylo.joining import join_neighbours
from phylocrf.phylo.substitution import RateMatrix

MATRIX = RateMatrix(np.array([1, 4, 1, 0.7, 3, 1.0]), np.array([0.2, 0.3, 0.3, 0.2]))


def draw(tree, target, lengths, labels, seed=0):
    random = np.random.default_rng(seed)
    bases = random.choice(4, len(labels), p=MATRIX.frequencies).astype(np.uint8)
    return evolve(tree, target, bases, labels, MATRIX.transitions(np.array(lengths)), random)


def test_a_million_columns_per_label_recover_each_labels_branch_lengths():
    # With three children at the root, every branch is identifiable.
    tree = parse_tree("((a:.05,b:.1):.03,(c:.2,d:.02):.08,e:.3);")
    lengths = tree.lengths * np.random.default_rng(1).uniform(0.3, 2, (3, len(tree)))
    labels = np.arange(3_000_000) % 3
    columns = Columns.of(draw(tree, "a", lengths, labels))
    counts = np.array(
        [np.bincount(columns.index[labels == n], minlength=len(columns.counts)) for n in range(3)]
    )
    model = TreePotentials(
        tree.with_lengths(np.full(len(tree), np.nan)), tree.species("a"), labels=3
    )
    weights, _ = fit_potentials(model, columns.distinct, counts)
    np.testing.assert_allclose(model.branch_lengths(weights)[:, :-1], lengths[:, :-1], rtol=0.1)
    np.testing.assert_allclose(model.rate_matrix(weights, 1).rates, MATRIX.rates, rtol=0.1)


def test_the_tree_classifies_coding_sequence_better_than_independent_informants():
    bush = ",".join(f"near{n}:.002" for n in range(20))
    tree = parse_tree(f"((target:.05,({bush}):.1):.1,far1:.3,far2:.35,far3:.4);")
    is_coding = np.arange(8000) % 2 == 1
    labels = (is_coding[:, None] * (1 + np.arange(30) % 3)).ravel()
    bases = draw(tree, "target", np.outer([1, 0.6, 0.4, 1.4], tree.lengths), labels)
    rows = dict(zip(tree.species("target"), bases, strict=True))

    def log_odds(own_tree):
        """Fit on the first half of the stretches, and score them all."""
        setting = Setting(Layout(("other", "first", "second", "third"), 1), own_tree, "target")
        own = np.array([rows[name] for name in setting.species])
        scorer = Scorer(setting, {"tree": Phylogeny(setting)})
        prepared = scorer.prepare([View(Window(setting.species, own, own * 0, labels < 0))])
        truth = Truth(np.where(np.arange(len(labels)) < len(labels) // 2, labels, -1), None)
        weights = scorer.features["tree"].count(Sample([(prepared.inputs[0]["tree"], truth)], None))
        content = scorer.potentials(
            scorer.expand({"tree": weights | {"weight": np.ones(1)}}), prepared
        ).content
        return (
            content[1 + np.arange(len(labels)) % 3, np.arange(len(labels))]
            .reshape(-1, 30)
            .sum(axis=1)
        )

    def error(scores):
        return np.mean(((scores > np.median(scores)) != is_coding)[4000:])

    independent = sum(log_odds(tree.keep(["target", name])) for name in rows if name != "target")
    assert error(log_odds(tree)) < 0.7 * error(independent)


def test_neighbour_joining_finds_the_splits():
    tree = parse_tree("((a:.02,b:.2):.04,(c:.2,d:.02):.04,(e:.1,f:.1):.1);")
    columns = Columns.of(draw(tree, "a", [tree.lengths], np.zeros(50_000, int)))
    found = join_neighbours(tree.species("a"), columns.distinct, columns.counts)
    found = found.with_lengths(np.ones(len(found)))
    nearest = {
        name: min(
            (found.distances_from(name)[n], other)
            for other, n in found.leaves.items()
            if other != name
        )[1]
        for name in "ace"
    }
    assert nearest == {"a": "b", "c": "d", "e": "f"}


def test_clades_branch_off_the_targets_lineage():
    tree = parse_tree("(((t:.01,u:.01,v:.012):.1,(w:.01,x:.02):.1):.2,y:.3);")
    assert group_informants(tree, "t", 3) == [["u", "v"], ["w", "x"], ["y"]]


def test_the_consensus_equals_a_plain_vote():
    random, species = np.random.default_rng(0), tuple("tabcd")
    bases = random.integers(7, size=(5, 5000)).astype(np.uint8)
    aligned = (bases != UNALIGNED) & np.roll(bases != UNALIGNED, -1, axis=1)
    insertions = (random.integers(4, size=bases.shape) * aligned).astype(np.uint8)
    found = consensus(Window(species, bases, insertions, bases[0] > 9), [list("bacd")])
    for at in range(4999):
        votes = Counter(code for code in bases[[2, 1, 3, 4], at] if code < UNKNOWN or code == GAP)
        assert found.bases[1, at] == (votes.most_common(1)[0][0] if votes else UNALIGNED)
        sizes = [size for size in insertions[1:, at] if size]
        assert found.insertions[1, at] == (
            min(sizes) if 2 * len(sizes) > aligned[1:, at].sum() else 0
        )
