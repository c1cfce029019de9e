"""Against PHAST, where it is installed, and against plain arithmetic."""

import shutil
import subprocess

import numpy as np
import pybigtools
import pytest

import phylocrf
from phylocrf.data.alphabet import decode
from phylocrf.io.evidence import read_evidence
from phylocrf.io.regions import read_bed
from tests.helpers import EXAMPLE, TARGET, write

REGION = "chr_7:450001-470000"
needs_phast = pytest.mark.skipif(not shutil.which("phastCons"), reason="PHAST is not installed")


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
def test_we_read_phasts_model_with_gamma_rates(window, columns, tmp_path):
    tree = f"(({TARGET},Zpseudotritici_53),Spasserinii_P63)"
    phast("phyloFit", "--tree", tree, "--nrates", 4, "-o", tmp_path / "theirs", columns)
    theirs = phylocrf.TreeModel.load(tmp_path / "theirs.mod")
    assert theirs.log_likelihoods(window).sum() == pytest.approx(theirs.log_likelihood, rel=1e-6)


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
    scores.write(tmp_path / "a.bw")
    scores.write(tmp_path / "b.bed")
    header, *values = (tmp_path / "a.wig").read_text().splitlines()
    assert header == "fixedStep chrom=chr_7 start=450001 step=1"
    stored = pybigtools.open(str(tmp_path / "a.bw")).values("chr_7", 450_000, 750_000)
    np.testing.assert_allclose(stored, np.array(values, float), atol=1e-6)
    assert (tmp_path / "a.bed").read_text() == (tmp_path / "b.bed").read_text() != ""
