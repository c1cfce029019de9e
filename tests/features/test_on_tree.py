"""The features on the tree, against plain loops over text and sums over all ancestors."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import expm
from scipy.special import logsumexp, softmax

from phylocrf import parse_tree
from phylocrf.features import exon_codons, fates, surroundings
from phylocrf.features.tree_codons import TreeCodons
from phylocrf.features.tree_flanks import TreeFlanks
from phylocrf.features.tree_survival import TreeExons, TreeSignals
from phylocrf.learning.scorer import Scorer
from tests.features.inputs import GRAMMAR, gene_context, text_positions, view_of

LENGTHS = {"t": 0.1, "a": 0.2, "b": 0.4}
SETTING = replace(gene_context(("a", "b")), tree=parse_tree("((t:0.1,a:0.2):0.15,b:0.25);"))
WINDOWS = {"start": (-5, 4), "donor": (-3, 7)}
STOPS = ("TAA", "TAG", "TGA")


def random_rows(seed, length=400):
    random = np.random.default_rng(seed)
    target = random.choice(list("ACGT"), length)
    rows = {}
    for name in "ab":
        row = np.where(random.random(length) < 0.1, random.choice(list("ACGT"), length), target)
        for symbol, count, longest in (("-", 4, 7), (" ", 2, 60), ("N", 1, 3)):
            for start in random.integers(length, size=count):
                row[start : start + random.integers(1, longest)] = symbol
        rows[name] = "".join(row)
    places = random.choice(length, 6, replace=False)
    insertions = [(1 + at % 2, at, random.integers(1, 7)) for at in places]
    return "".join(target), rows, insertions


def random_view(seed):
    target, rows, insertions = random_rows(seed)
    return view_of(target, insertions=insertions, **rows)


def plain_codon(row, inserted, at):
    changes = [length for place, length in inserted.items() if at <= place < at + 3]
    changes += [-len(run[0]) for run in re.finditer("-+", row) if at <= run.start() < at + 3]
    codon = row[at : at + 3]
    if codon[0] == " ":
        return exon_codons.UNREAD
    if changes:
        return exon_codons.INDEL + sum(changes) % 3
    if "-" in codon:
        return exon_codons.DELETED
    is_plain = set(codon) <= set("ACGT")
    return (
        int(codon.translate(str.maketrans("ACGT", "0123")), 4) if is_plain else exon_codons.UNREAD
    )


def plain_codons_of_exons(view, row, inserted):
    sites = view.candidates
    position = text_positions(view)
    for first, last in sites.exons:
        start = position[first] + (3 - int(sites.phase[first])) % 3
        end = position[last] - 3 * GRAMMAR.is_stop[sites.kind[last]]
        yield [plain_codon(row, inserted, at) for at in range(start, end - 2, 3)]


def plain_signal_fate(row, at, kind, nearby):
    signal = GRAMMAR.kinds[kind]
    if not signal.motifs:
        return fates.MISSING
    if any(row[max(at + signal.offset, 0) :].startswith(motif) for motif in signal.motifs):
        return fates.INTACT
    here = at - (signal.offset < 0)
    if row[here] == " ":
        is_lost = row[max(here - nearby, 0) : here + nearby + 1].strip()
        return fates.LOST if is_lost else fates.MISSING
    return {"-": fates.BROKEN, "N": fates.MISSING}.get(row[here], fates.ALTERED)


def plain_exon_fate(codons, ends):
    stops = [plain_codon(stop, {}, 0) for stop in STOPS]
    shifts = [code - exon_codons.INDEL for code in codons if 0 < code - exon_codons.INDEL < 3]
    if codons.count(exon_codons.UNREAD) > len(codons) / 2:
        return fates.LOST if fates.LOST in ends else fates.MISSING
    is_stopped = not shifts and any(code in stops for code in codons)
    if sum(shifts) % 3 or is_stopped or codons.count(exon_codons.DELETED) > len(codons) / 2:
        return fates.BROKEN
    if set(ends) - {fates.INTACT, fates.MISSING}:
        return fates.ALTERED
    return fates.INTACT if codons or fates.INTACT in ends else fates.MISSING


@pytest.mark.parametrize("seed", range(4))
def test_codons_and_fates_equal_a_reading_of_the_text(seed, monkeypatch):
    monkeypatch.setattr(fates, "NEARBY", 12)
    target, rows, insertions = random_rows(seed)
    view = random_view(seed)
    sites = view.candidates
    codons = view.exon_codons
    of_exons = fates.exon_fates(sites, view.signal_fates, codons)
    for species, row in enumerate([target, *rows.values()]):
        inserted = {at: length for owner, at, length in insertions if owner == species}
        expected = list(plain_codons_of_exons(view, row, inserted))
        spans = zip(codons.first, codons.end, strict=True)
        assert [codons.codes[species, first:end].tolist() for first, end in spans] == expected
        places = zip(text_positions(view), sites.kind, strict=True)
        signals = np.array([plain_signal_fate(row, at, kind, 12) for at, kind in places])
        assert view.signal_fates[species].tolist() == signals.tolist()
        pairs = zip(expected, signals[sites.exons].tolist(), strict=True)
        assert of_exons[species].tolist() == [plain_exon_fate(*pair) for pair in pairs]
    assert set(of_exons.ravel()) >= {fates.INTACT, fates.ALTERED, fates.BROKEN, fates.LOST}


def some_weights(feature):
    """Every weight is moved, but for the factors on the branches."""
    random = np.random.default_rng(0)
    return {
        name: start + (name != "branches") * scale * random.normal(size=start.shape)
        for name, (start, scale) in feature.parameters().items()
    }


def scores(feature, weights, view):
    scorer = Scorer(feature.setting, {"tested": feature})
    return scorer.potentials(scorer.expand({"tested": weights}), scorer.prepare([view]))


def plain_likelihood(feature, weights):
    """From a column to each label's log P(a, b | t), by summing over the one inner node."""
    tables = feature._tables(weights)
    edges = []
    for pairs, states, speed in zip(
        *(tables[f"rate_{n}"] for n in ("pairs", "states", "speed")), strict=True
    ):
        frequencies = softmax(states)
        rates = np.zeros((len(states), len(states)))
        rates[np.triu_indices(len(states), 1)] = np.exp(pairs)
        rates = (rates + rates.T) * frequencies
        rates = (rates - np.diag(rates.sum(axis=1))) / (frequencies @ rates.sum(axis=1))
        edges.append([np.maximum(expm(rates * np.exp(speed) * t), 1e-11) for t in LENGTHS.values()])
    edges = np.array(edges)
    count = edges.shape[-1]

    def likelihood(column):
        target, *others = column
        seen = [(edge, code) for edge, code in enumerate(others, 1) if code < count]
        if not seen:
            return np.zeros(len(edges))
        inner = sorted({target, *dict(seen).values()}) if feature.shown_states else range(count)
        messages = np.prod([edges[:, edge, inner, code] for edge, code in seen], axis=0)
        return np.log(np.sum(edges[:, 0, target, inner] * messages, axis=1))

    return likelihood


def plain_mixture(feature, weights, group, logs):
    tables = feature._tables(weights)
    tempered = np.exp(tables["log_temper"][group]) * logs.reshape(2, -1)
    true, false = logsumexp(tempered, b=softmax(tables["log_shares"][group], axis=1), axis=1)
    return tables["weight"][group] * (true - false)


def test_codons_are_mixed_over_rates_for_the_whole_exon():
    view = random_view(0)
    feature = TreeCodons(SETTING)
    weights = some_weights(feature)
    likelihood = plain_likelihood(feature, weights)
    codons = view.exon_codons
    logs = np.array([likelihood(column) for column in codons.codes.T.tolist()])
    opener, closer = view.candidates.kind[view.candidates.exons.T]
    groups = 2 * (opener == GRAMMAR.kind("start")) + (closer == GRAMMAR.kind("stop"))
    expected = [
        plain_mixture(feature, weights, group, logs[first:end].sum(axis=0))
        for group, first, end in zip(groups, codons.first, codons.end, strict=True)
    ]
    np.testing.assert_allclose(scores(feature, weights, view).segment, expected, atol=1e-5)


@pytest.mark.parametrize("kind", [TreeSignals, TreeExons])
def test_survival_is_a_sum_over_the_ancestors_fates(kind):
    view = random_view(1)
    feature = kind(SETTING)
    weights = some_weights(feature)
    likelihood = plain_likelihood(feature, weights)
    columns = view.signal_fates
    if kind is TreeExons:
        columns = fates.exon_fates(view.candidates, columns, view.exon_codons)
    expected = [
        plain_mixture(feature, weights, group, likelihood(column).reshape(-1, 4)[group])
        for group, column in zip(feature.prepare(view).group, columns.T, strict=True)
    ]
    np.testing.assert_allclose(feature.scored(scores(feature, weights, view)), expected, atol=1e-7)


def test_flanks_weigh_each_columns_odds():
    view = random_view(2)
    feature = TreeFlanks(SETTING, windows=WINDOWS)
    weights = some_weights(feature)
    likelihood = plain_likelihood(feature, weights)
    rows = list(zip(*(column.ravel() for column in feature.rows), strict=True))
    by_row = dict(zip(rows, feature._tables(weights)["weight"], strict=True))
    expected = np.zeros(len(view.candidates))
    for site, (at, kind) in enumerate(
        zip(view.candidates.position, view.candidates.kind, strict=True)
    ):
        for offset in range(*WINDOWS.get(GRAMMAR.kinds[kind].name, (0, 0))):
            logs = likelihood(view.window.bases[:, at + offset])
            expected[site] += by_row[kind, offset] @ (logs[1:] - logs[0])
    assert expected.any()
    np.testing.assert_allclose(scores(feature, weights, view).boundary, expected, atol=1e-7)


@pytest.mark.parametrize("kind", [TreeCodons, TreeSignals, TreeExons, TreeFlanks])
def test_absent_and_identical_informants_say_nothing(kind):
    target, _, _ = random_rows(3)
    options = {"windows": WINDOWS} if kind is TreeFlanks else {}
    identical = replace(SETTING, tree=SETTING.tree.with_lengths(SETTING.tree.lengths * 1e-9))
    for setting, row in ((SETTING, " " * len(target)), (identical, target)):
        feature = kind(setting, **options)
        found = scores(feature, some_weights(feature), view_of(target, a=row, b=row))
        assert np.abs(np.append(found.boundary, found.segment)).max() < 1e-4


def test_a_factor_lengthens_its_own_branch():
    feature = TreeCodons(SETTING)
    weights = {name: start for name, (start, _) in feature.parameters().items()}
    before = feature.branch_lengths(weights)
    turned = SETTING.tree.rooted_at("t")
    weights["branches"] = np.log(2) * (np.arange(2 * len(turned)) == turned.leaf("a"))
    after = feature.branch_lengths(weights)
    is_doubled = np.isclose(after[:, :-1], 2 * before[:, :-1])
    assert np.argwhere(is_doubled).tolist() == [[n, SETTING.tree.leaf("a")] for n in (3, 4, 5)]


def test_surroundings_equal_counts_in_the_text():
    random = np.random.default_rng(0)
    text = "".join(random.choice(list("ACGTN"), 70_000, p=[0.95, 0.02, 0.015, 0.01, 0.005]))
    text += "".join(random.choice(list("ACGT"), 3000))
    view = view_of(text)
    codes = surroundings.Surroundings(gene_context(())).prepare(view)
    for site in range(0, len(view.candidates), 23):
        at = text_positions(view)[site]
        expected = []
        for first, last in zip(surroundings.EDGES, surroundings.EDGES[1:], strict=False):
            start, end = np.clip([at + first, at + last], 0, len(text))
            a, c, g, t = (text.count(base, start, end) for base in "ACGT")
            known = max(a + c + g + t, 1)
            shares = np.array([
                ((c + g) / known - 0.15) / 0.7,
                (text.count("CG", start, end + 1) + 0.5) / (c * g / known + 1) / 1.5,
                0.5 + (a - t) / (a + t + 8),
                0.5 + (g - c) / (g + c + 8),
            ])  # fmt: skip
            expected += (
                np.clip(shares * 16, 0, 15).astype(int).tolist() if known >= 30 else [16] * 4
            )
        assert (codes[:, site] % 17).tolist() == expected


def test_codons_are_read_in_the_species_that_lie_farthest_apart(monkeypatch):
    monkeypatch.setattr(TreeCodons, "most_species", 2)
    target, rows, _ = random_rows(0)
    on_all = TreeCodons(SETTING)
    on_two = TreeCodons(replace(SETTING, tree=SETTING.tree.keep(["t", "b"])))
    weights = some_weights(on_two)
    np.testing.assert_allclose(
        scores(on_all, weights, view_of(target, **rows)).segment,
        scores(on_two, weights, view_of(target, b=rows["b"])).segment,
    )
