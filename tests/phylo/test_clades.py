from collections import Counter

import numpy as np

from phylocrf import Window, parse_tree
from phylocrf.data.alphabet import GAP, UNALIGNED, UNKNOWN
from phylocrf.phylo.clades import group_informants, match_groups
from phylocrf.phylo.consensus import consensus

# From t, near is at 0.02, the pair at 0.2 and far at 1.
OLD_TREE = parse_tree("(((t:.01,near:.01):.09,(m1:.05,m2:.05):.05):.4,far:.5);")
OLD_GROUPS = [["near"], ["m1", "m2"], ["far"]]


def matched(text, target="x"):
    return match_groups(parse_tree(text), target, OLD_TREE, "t", OLD_GROUPS)


def test_each_side_clade_takes_the_place_at_the_most_like_distance():
    # a is at 0.03, b at 0.08 (nearer to 0.2 than to 0.02 by ratio), c at 0.25, e and d beyond 0.7.
    tree = "((((x:.01,a:.02):.02,b:.05):.1,c:.12):.3,(d:.4,e:.2):.1);"
    assert matched(tree) == [["a"], ["b", "c"], ["e", "d"]]


def test_a_place_stays_empty_if_nothing_is_at_a_like_distance():
    assert matched("(x:.5,(a:.1,b:.2):.4);") == [[], [], ["a", "b"]]


def test_a_clade_is_split_to_fill_a_place_at_a_like_distance():
    # The clade is at 0.5, within a factor of e of both 0.2 and 1.
    tree = "(x:.2,((a:.01,b:.02):.1,(c:.01,d:.02):.1):.175);"
    assert matched(tree) == [[], ["a", "b"], ["c", "d"]]


def test_groups_are_matched_for_another_target_of_the_same_tree():
    found = match_groups(OLD_TREE, "near", OLD_TREE, "t", OLD_GROUPS)
    assert found == [["t"], ["m1", "m2"], ["far"]]


def test_the_same_tree_and_target_keep_their_groups():
    groups = [["far"], ["m2", "near"], ["m1"]]
    assert match_groups(OLD_TREE, "t", OLD_TREE, "t", groups) == groups


def test_clades_at_the_most_like_distances_are_merged_first():
    assert group_informants(OLD_TREE, "t", 2) == [["near"], ["m1", "m2", "far"]]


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
