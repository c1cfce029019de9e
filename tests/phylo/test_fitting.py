import numpy as np

from phylocrf import TreePotentials, Window, parse_tree
from phylocrf.data.layout import Layout
from phylocrf.features.base import FeatureContext, Sample, Truth
from phylocrf.features.phylogeny import Phylogeny
from phylocrf.features.view import View
from phylocrf.learning.scorer import Scorer
from phylocrf.phylo.columns import Columns
from phylocrf.phylo.evolution import evolve
from phylocrf.phylo.fitting import fit_labels, fit_potentials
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
    model = TreePotentials(tree.without_lengths(), tree.species("a"), labels=3)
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

    def log_odds(subtree):
        """Fit on the first half of the stretches, and score them all."""
        setting = FeatureContext(
            Layout(("other", "first", "second", "third"), 1), subtree, "target"
        )
        bases = np.array([rows[name] for name in setting.species])
        scorer = Scorer(setting, {"tree": Phylogeny(setting)})
        prepared = scorer.prepare([View(Window(setting.species, bases, bases * 0, labels < 0))])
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


def counts_by_label(columns, labels, count):
    width = columns.distinct.shape[1]
    counts = np.bincount(labels * width + columns.index, minlength=count * width)
    return counts.reshape(count, width)


def test_on_a_large_tree_a_rare_label_is_not_penalised_for_being_rare():
    """All labels evolve alike, so on new columns none may be less likely than another."""
    ladder = "(" * 150 + "t:0.01" + "".join(f",s{n}:0.4):0.002" for n in range(150))
    tree = parse_tree(ladder)
    bases = draw(tree, "t", [tree.lengths], np.zeros(4000, int))
    seen = Columns.of(bases[:, :3000])
    labels = (np.arange(3000) % 10 == 0).astype(int)  # Label 2 never occurs.
    model = TreePotentials(tree, tree.species("t"), labels=3)
    weights = fit_labels(model, seen.distinct, counts_by_label(seen, labels, 3))
    common, rare, unseen = model.log_partitions(model.expand(weights), bases[:, 3000:]).mean(axis=1)
    # With lengths of its own, the rare label loses about 0.25 on each column.
    assert abs(rare - common) < 0.04
    assert abs(unseen - common) < 0.01


def test_labels_keep_lengths_of_their_own_where_the_columns_show_them():
    tree = parse_tree("(a:.1,b:.1,c:.1);")
    lengths = np.array([[0.1, 0.1, 0.1, 0], [0.02, 0.3, 0.1, 0]])
    labels = (np.arange(200_000) % 10 == 0).astype(int)
    columns = Columns.of(draw(tree, "a", lengths, labels))
    model = TreePotentials(tree, tree.species("a"), labels=2)
    weights = fit_labels(model, columns.distinct, counts_by_label(columns, labels, 2))
    np.testing.assert_allclose(model.branch_lengths(weights)[:, :3], lengths[:, :3], rtol=0.15)


def test_a_character_of_two_states_has_its_length_recovered():
    """With equal rates, two leaves at a distance t differ with the chance (1 - exp(-2t)) / 2."""
    model = TreePotentials(parse_tree("(a,b);"), ("a", "b"), substitution="jc69", states=2)
    fit = fit_potentials(model, np.array([[0, 0], [0, 1]], np.uint8), np.array([[800, 200]]))
    distance = model.branch_lengths(fit.weights)[0, :2].sum()
    np.testing.assert_allclose(distance, -np.log(1 - 2 * 0.2) / 2, rtol=1e-5)
