"""Against PHAST, where it is installed, and against plain arithmetic."""

import shutil
import subprocess

import numpy as np
import pytest

import phylocrf
from phylocrf.data.alphabet import decode
from phylocrf.io.evidence import read_evidence
from phylocrf.io.regions import read_bed
from phylocrf.phylo.evolution import evolve
from phylocrf.phylo.substitution import RateMatrix
from tests.helpers import EXAMPLE, TARGET, TEST_ALIGNMENT, TEST_GENES, write

REGION = "chr_7:450001-470000"
needs_phast = pytest.mark.skipif(not shutil.which("phastCons"), reason="PHAST is not installed")

TOPOLOGY = "(((a,b),(c,d)),e)"
SMALL_TREE = phylocrf.parse_tree("(((a:.1,b:.15):.05,(c:.1,d:.2):.05):.1,e:.2);")
F81 = """SUBST_MOD: F81
BACKGROUND: 0.1 0.2 0.3 0.4
RATE_MAT:
  -0.9 0.2 0.3 0.4
  0.1 -0.8 0.3 0.4
  0.1 0.2 -0.7 0.4
  0.1 0.2 0.3 -0.6
TREE: (a:0.2,b:0.3);
"""


def drawn_rows():
    """3,000 columns on the small tree. A fifth of them, in stretches, change five times slower."""
    random = np.random.default_rng(0)
    matrix = RateMatrix(np.array([1, 4, 1, 1, 3, 1.0]), np.array([0.35, 0.15, 0.2, 0.3]))
    is_slow = np.arange(3000) % 300 < 60
    bases = random.choice(4, 3000, p=matrix.frequencies).astype(np.uint8)
    transitions = matrix.transitions(np.outer([1, 0.2], SMALL_TREE.lengths))
    rows = evolve(SMALL_TREE, "a", bases, is_slow, transitions, random)
    return dict(zip(SMALL_TREE.species("a"), map(decode, rows), strict=True))


def jukes_cantor(differing):
    return pytest.approx(-0.75 * np.log1p(-differing / 0.75), rel=1e-3)


def write_rows(folder, name, rows):
    return write(folder, name, "".join(f">{species}\n{row}\n" for species, row in rows.items()))


@pytest.fixture(scope="module")
def window():
    return phylocrf.open_alignment(**EXAMPLE)["chr_7", 450_000:470_000]


@pytest.fixture
def columns(window, tmp_path):
    rows = zip(window.species, np.minimum(window.bases, 4), strict=True)
    return write(tmp_path, "columns.fa", "".join(f">{name}\n{decode(row)}\n" for name, row in rows))


def phast(*arguments):
    return subprocess.run(
        list(map(str, arguments)), capture_output=True, text=True, check=True
    ).stdout


def test_richer_models_fit_better_and_survive_a_mod_file(window, tmp_path):
    options = [("jc69", 1), ("k80", 1), ("hky85", 1), ("gtr", 1), ("gtr", 4)]
    fits = [
        phylocrf.fit_tree(**EXAMPLE, regions=REGION, substitution=s, gamma=c) for s, c in options
    ]
    assert (np.diff([fit.log_likelihood for fit in fits]) > 0).all()
    for fit in fits:
        fit.save(tmp_path / "a.mod")
        again = phylocrf.TreeModel.load(tmp_path / "a.mod")
        assert again.log_likelihoods(window).sum() == pytest.approx(fit.log_likelihood, rel=1e-8)
    ancestors = fits[-1].ancestors(window)
    np.testing.assert_allclose(ancestors.sum(axis=1), 1)
    assert (ancestors[fits[-1].tree.leaves[TARGET]].argmax(axis=0) == window.target).all()


@needs_phast
@pytest.mark.parametrize("substitution", ["gtr", "hky85", "jc69", "k80"])
def test_phast_reads_our_model_and_finds_the_same_likelihood(columns, tmp_path, substitution):
    fit = phylocrf.fit_tree(**EXAMPLE, regions=REGION, substitution=substitution)
    fit.save(tmp_path / "ours.mod")
    phast(
        "phyloFit",
        "--init-model",
        tmp_path / "ours.mod",
        "--lnl",
        "-o",
        tmp_path / "theirs",
        columns,
    )
    theirs = phylocrf.TreeModel.load(tmp_path / "theirs.mod").log_likelihood
    assert theirs == pytest.approx(fit.log_likelihood, rel=1e-6)


@needs_phast
@pytest.mark.parametrize(
    "options",
    ["JC69", "K80", "F81", "HKY85", "REV", "SSREV", "UNREST", "REV --nrates 4", "F81 --nrates 2"],
)
def test_phasts_models_give_its_likelihood_and_its_conservation(tmp_path, options):
    rows = drawn_rows()
    everything = write_rows(tmp_path, "all.fa", rows)
    fit = ["--tree", TOPOLOGY, "--subst-mod", *options.split(), "--precision", "LOW"]
    phast("phyloFit", *fit, "-o", tmp_path / "theirs", everything)
    model = phylocrf.TreeModel.load(mod := tmp_path / "theirs.mod")
    ours = model.log_likelihoods(phylocrf.Window.from_text(rows)).sum()
    assert ours == pytest.approx(model.log_likelihood, rel=1e-5)

    # Without e, the root moves, which matters to a model that is not reversible.
    some = write_rows(tmp_path, "some.fa", {name: rows[name] for name in "abcd"})
    wig = phast("phastCons", "--target-coverage", 0.3, "--expected-length", 45, some, mod)
    [(_, posteriors)] = phylocrf.conservation(alignment=some, neutral=mod).posteriors()
    np.testing.assert_allclose(posteriors, np.array(wig.splitlines()[1:], float), atol=0.001)


def test_f81_has_one_substitution_for_each_unit_of_length(tmp_path):
    model = phylocrf.TreeModel.load(write(tmp_path, "f81.mod", F81))
    no_event = np.exp(-0.5 / (1 - 0.01 - 0.04 - 0.09 - 0.16))
    found = model.log_likelihoods(phylocrf.Window.from_text({"a": "AA", "b": "AT"}))
    expected = [0.1 * (no_event + (1 - no_event) * 0.1), 0.1 * (1 - no_event) * 0.4]
    np.testing.assert_allclose(np.exp(found), expected)


def test_conservation_gives_each_state_one_rate(tmp_path):
    alignment = write_rows(tmp_path, "a.fa", drawn_rows())
    plain = write(tmp_path, "plain.mod", F81)
    gamma = write(tmp_path, "gamma.mod", "NRATECATS: 4\nALPHA: 0.5\n" + F81)
    assert phylocrf.TreeModel.load(gamma).gamma == 4
    [(_, expected)] = phylocrf.conservation(alignment=alignment, neutral=plain).posteriors()
    [(_, found)] = phylocrf.conservation(alignment=alignment, neutral=gamma).posteriors()
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (F81 + "ALT_SUBST_MOD: x:HKY85\n", "line 9: models with lineage-specific rates"),
        (F81 + F81, "line 9: SUBST_MOD is given twice"),
        (F81.replace("0.3 0.4\nRATE", "0.3\nRATE"), "line 2: BACKGROUND must be 4 numbers"),
        ("NRATECATS: 4\n" + F81, "no ALPHA"),
        ("ORDER: 2\n" + F81, "order 0"),
        (F81.replace("b:0.3", "b"), "needs a length"),
    ],
)
def test_unusable_models_are_refused(tmp_path, text, message):
    with pytest.raises(phylocrf.InputError, match=message):
        phylocrf.TreeModel.load(write(tmp_path, "bad.mod", text))


def test_aligned_fasta_is_fitted_on_every_column_unless_a_target_is_named(tmp_path):
    """c differs in 40 of the 800 columns where a has a base, and in 100 of the other 200."""
    rows = {
        "a": "ACGT" * 200 + "-" * 200,
        "b": "ACGT" * 250,
        "c": "ACTG" * 20 + "ACGT" * 180 + "ACTG" * 50,
    }
    given = {
        "alignment": write_rows(tmp_path, "a.fa", {"outsider": "A" * 1000} | rows),
        "tree": phylocrf.parse_tree("(a,b,c,absent);"),
        "substitution": "jc69",
    }
    every_column = phylocrf.fit_tree(**given)
    assert list(every_column.tree.leaves) == ["a", "b", "c"]
    assert every_column.tree.total_length == jukes_cantor(0.14)
    window = phylocrf.Window.from_text(rows)
    assert every_column.log_likelihood == pytest.approx(every_column.log_likelihoods(window).sum())
    assert phylocrf.fit_tree(**given, target="a").tree.total_length == jukes_cantor(0.05)


@pytest.mark.parametrize("unit", [1000, 0.001])
def test_the_unit_of_the_lengths_does_not_change_a_fit(tmp_path, unit):
    alignment = write_rows(tmp_path, "a.fa", drawn_rows())
    bare = phylocrf.parse_tree(TOPOLOGY)
    scaled = SMALL_TREE.with_lengths(SMALL_TREE.lengths * unit)
    fitted = phylocrf.fit_tree(alignment=alignment, tree=scaled).tree
    assert fitted.total_length == pytest.approx(SMALL_TREE.total_length * 0.84, rel=0.1)
    expected = phylocrf.fit_tree(alignment=alignment, tree=bare).tree
    np.testing.assert_array_equal(fitted.lengths, expected.lengths)
    [(_, from_scaled)] = phylocrf.conservation(alignment=alignment, tree=scaled).posteriors()
    [(_, from_bare)] = phylocrf.conservation(alignment=alignment, tree=bare).posteriors()
    np.testing.assert_array_equal(from_scaled, from_bare)


def test_the_unit_of_the_lengths_changes_neither_training_nor_simulation(tmp_path):
    alignments = []
    genes = []
    for unit in (1, 1000, 0.001):
        scaled = SMALL_TREE.with_lengths(SMALL_TREE.lengths * unit)
        simulated = phylocrf.simulate(
            "zymoseptoria", tmp_path / str(unit), tree=scaled, length=30_000
        )
        alignments.append(simulated.alignment.read_text())
        given = {"alignment": TEST_ALIGNMENT, "regions": "chr_10:400001-520000"}
        real_tree = phylocrf.load_model("zymoseptoria").tree
        model = phylocrf.train(
            **given,
            tree=real_tree.with_lengths(real_tree.lengths * unit),
            target=TARGET,
            annotation=TEST_GENES,
            recipe="phylo-hmm",
        )
        genes.append(list(phylocrf.predict(model, **given)))
    assert len(set(alignments)) == 1
    assert genes[0] == genes[1] == genes[2] != []


@needs_phast
def test_conservation_equals_phastcons(columns, tmp_path):
    phylocrf.fit_tree(**EXAMPLE, regions=REGION).save(mod := tmp_path / "neutral.mod")
    options = "--target-coverage 0.3 --expected-length 45 --rho 0.3 --require-informative none"
    wig = phast(
        "phastCons", *options.split(), "--most-conserved", tmp_path / "theirs.bed", columns, mod
    )
    theirs = read_evidence(write(tmp_path, "theirs.wig", wig), {"columns": 20_000})["columns"].items
    ours = phylocrf.conservation(alignment=EXAMPLE["alignment"], neutral=mod, regions=REGION)
    assert len(theirs.start) > 15_000  # It leaves out the columns that have only the target.
    np.testing.assert_allclose(next(ours.posteriors())[1][theirs.start], theirs.score, atol=0.002)
    elements = [region[1:] for region, _ in read_bed(tmp_path / "theirs.bed")]
    assert [(a - 450_000, b - 450_000) for (_, a, b), _, _ in ours.elements()] == elements


def test_wig_and_bigwig_hold_the_same_values(tmp_path):
    scores = phylocrf.conservation(**EXAMPLE, regions="chr_7:450001-750000")
    scores.write(tmp_path / "a.wig", elements=tmp_path / "a.bed")
    scores.write(tmp_path / "b.bed", elements=tmp_path / "c.bed")
    assert (tmp_path / "b.bed").read_text() == (tmp_path / "c.bed").read_text()
    header, *values = (tmp_path / "a.wig").read_text().splitlines()
    assert header == "fixedStep chrom=chr_7 start=450001 step=1"
    assert (tmp_path / "a.bed").read_text() == (tmp_path / "b.bed").read_text() != ""
    pybigtools = pytest.importorskip("pybigtools")
    scores.write(tmp_path / "a.bw")
    stored = pybigtools.open(str(tmp_path / "a.bw")).values("chr_7", 450_000, 750_000)
    np.testing.assert_allclose(stored, np.array(values, float), atol=1e-6)
