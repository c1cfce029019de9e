"""Training on several data sets, and predicting on species that a model has never seen."""

import gzip
import re
from dataclasses import replace

import numpy as np
import pytest

import phylocrf
from phylocrf import InputError, Recipe, Region
from phylocrf.data.alphabet import decode
from phylocrf.features.tree_survival import TreeSignals
from phylocrf.genefinder.prediction import misfit
from phylocrf.learning.pooling import PooledScorer
from tests.features.inputs import gene_context
from tests.helpers import QUICK, TARGET, TEST_ALIGNMENT, TREE, differences, structures, write

BRIEF = QUICK.with_training(least_steps=16)


@pytest.fixture(scope="module")
def truth(simulated):
    return phylocrf.read_annotation(simulated.truth[simulated.target])


@pytest.fixture(scope="module")
def strangers(simulated, tmp_path_factory):
    """The simulated data, in which no species has the name that the model knows."""
    folder = tmp_path_factory.mktemp("strangers")
    old = phylocrf.read_tree(simulated.tree).leaves
    names = {name: f"new{number}" for number, name in enumerate(old)}
    genome = phylocrf.open_alignment(simulated.alignment, tree=simulated.tree)
    rows = genome["seq1", :]
    lines = ["a"]
    for name, row in zip(rows.species, rows.bases, strict=True):
        text = decode(row).replace(" ", "N")
        size = len(text) - text.count("-")
        lines.append(f"s {names[name]}.seq1 0 {size} + {size} {text}")
    newick = re.sub(r"[A-Z]\w+", lambda found: names[found[0]], simulated.tree.read_text())
    return {
        "alignment": write(folder, "new.maf", "\n".join([*lines, ""])),
        "tree": write(folder, "new.nwk", newick),
        "target": names[simulated.target],
    }


def test_a_model_reads_species_that_it_has_never_seen(model, simulated, strangers):
    def comparative(**inputs):
        scores = phylocrf.score(model, regions="seq1", **inputs)
        given = scores.transcripts(simulated.truth[simulated.target])
        return np.array([score.comparative for score in given])

    known = comparative(alignment=simulated.alignment)
    on_their_tree = comparative(**strangers)
    assert np.corrcoef(on_their_tree, known)[0, 1] > 0.8
    for left_out in (("tree",), ("tree", "target")):
        found = comparative(**{k: v for k, v in strangers.items() if k not in left_out})
        np.testing.assert_allclose(found, on_their_tree, rtol=0.1, atol=0.3)

    def exon_f1(**options):
        genes = phylocrf.predict(model, **strangers, **options)
        return phylocrf.evaluate(simulated.truth[simulated.target], genes, regions="seq1").exon.f1

    assert exon_f1() > exon_f1(informants="none") + 5


def test_the_factors_of_the_training_tree_stay_behind(model, strangers):
    moved = model.for_tree(phylocrf.read_tree(strangers["tree"]), strangers["target"])
    assert model.crf.weights["tree_codons"]["branches"].any()
    assert not moved.crf.weights["tree_codons"]["branches"].any()
    with pytest.raises(InputError, match="needs a length"):
        model.for_tree(phylocrf.parse_tree("(a,b);"), "a")


def test_the_fit_is_checked_on_any_other_tree(model, simulated, strangers, monkeypatch):
    monkeypatch.setattr(misfit, "find_misfit", lambda *_: "it is foreign")
    assert phylocrf.predict(model, alignment=simulated.alignment, regions="seq1")
    with pytest.raises(InputError, match=f"{model.target} with 12 informants.* it is foreign"):
        phylocrf.predict(model, **strangers)


def test_a_target_that_was_named_must_be_there(model, strangers):
    with pytest.raises(InputError, match="no row belongs to the target nobody"):
        phylocrf.predict(model, alignment=strangers["alignment"], target="nobody")


def test_one_set_gives_the_model_that_its_keywords_give(simulated, simulated_inputs, truth):
    given = {**simulated_inputs, "annotation": truth, "regions": "seq1,seq2"}
    models = [phylocrf.train(**inputs, recipe=BRIEF) for inputs in (given, {"sets": [given]})]
    one, other = (phylocrf.predict(model, alignment=simulated.alignment) for model in models)
    assert structures(one) == structures(other) != []


def test_sets_with_different_trees_from_a_file(simulated, strangers, truth, run, tmp_path):
    (tmp_path / "data").mkdir()
    for name, path in {
        "new.maf": strangers["alignment"],
        "old.maf.gz": simulated.alignment,
        "genes.gff3": simulated.truth[simulated.target],
        "genome.fa": simulated.genomes[simulated.target],
    }.items():
        (tmp_path / "data" / name).symlink_to(path)
    write(tmp_path / "data", "third.bed", "seq3\t0\t70000\n")
    sets = f"""
        [[set]]
        genome = "genome.fa"
        annotation = "genes.gff3"
        regions = "third.bed"
        [[set]]
        alignment = "old.*.gz"
        tree = "{simulated.tree}"
        annotation = "genes.gff3"
        regions = "seq2"
        [[set]]
        alignment = ["new.maf"]
        informants = "new0,new1,new5"
        annotation = "genes.gff3"
        weight = 0.5
    """
    write(tmp_path / "data", "sets.toml", sets)
    write(tmp_path, "brief.toml", 'extends = "default"\ntraining = {epochs = 1, least_steps = 30}')
    run("train", "--sets", "data/sets.toml", "--recipe", "brief.toml", "-o", "m")
    model = phylocrf.load_model(tmp_path / "m")
    assert (model.target, len(model.tree.leaves)) == (simulated.target, 13)
    assert model.provenance["genes_used"] > 0.75 * len(truth)
    genes = phylocrf.predict(model, alignment=simulated.alignment)
    assert phylocrf.evaluate(truth, genes).exon.f1 > 70
    refused = run("train", "--sets", "data/sets.toml", "-o", "data/third.bed", status=1)
    assert "also an input" in refused.stderr


def test_loci_teach_no_gene_density(simulated, truth, tmp_path):
    fasta = simulated.genomes[simulated.target]
    genome = phylocrf.open_alignment(simulated.alignment, tree=simulated.tree)
    genes = [gene for gene in truth if gene.sequence != "seq1" and gene.start > 30]
    texts = [decode(genome.target(gene.region.widened(30))) for gene in genes]
    loci = {
        "genome": write(tmp_path, "loci.fa", "".join(f">{n}\n{t}\n" for n, t in enumerate(texts))),
        "annotation": [
            replace(gene.shifted(30 - gene.start), sequence=str(n)) for n, gene in enumerate(genes)
        ],
    }
    whole = {"genome": fasta, "annotation": truth, "regions": [Region("seq1")]}
    alone, pooled = (
        phylocrf.train(sets=sets, recipe="phylo-hmm").crf.weights
        for sets in ([whole], [loci, whole])
    )
    np.testing.assert_array_equal(pooled["transitions"]["counted"], alone["transitions"]["counted"])
    assert not np.allclose(pooled["kmers"]["counted"], alone["kmers"]["counted"])


def test_a_heavier_set_pulls_harder(simulated, truth):
    recipe = Recipe.from_dict(
        {
            "site_filter": False,
            "features": {"transitions": {}},
            "training": {"optimiser": "lbfgs", "epochs": 1},
        }
    )

    def trained(*weights):
        given = {"genome": simulated.genomes[simulated.target], "annotation": truth}
        sets = [given | {"regions": "seq1:1-30000", "weight": weight} for weight in weights]
        model = phylocrf.train(sets=sets, recipe=recipe, force=True, complete_annotation=True)
        return np.abs(model.crf.weights["transitions"]["change"]).sum()

    assert trained(1e-4) < trained(1) / 10


def test_versions_of_a_feature_share_all_but_their_branches():
    features = {"own": TreeSignals(gene_context("ab")), "other": TreeSignals(gene_context("cde"))}
    scorer = PooledScorer(features["own"].setting, features, owners={"other": "own"})
    assert list(scorer.parameters["other"]) == ["branches"]
    random = np.random.default_rng(0)

    def drawn(arrays):
        return {
            name: {k: random.normal(0, 0.1, np.shape(a)) for k, a in of.items()}
            for name, of in arrays.items()
        }

    starts = {
        name: {key: p.start for key, p in of.items()} for name, of in scorer.parameters.items()
    }
    weights = drawn(starts)
    by_tables = drawn(scorer.expand(weights))
    by_weights = scorer.contract(weights, by_tables)

    def total():
        tables = scorer.expand(weights)
        return sum(
            np.sum(tables[name][key] * by)
            for name, of in by_tables.items()
            for key, by in of.items()
        )

    for name, key in (("own", "rate_speed_all"), ("own", "branches"), ("other", "branches")):
        np.testing.assert_allclose(
            by_weights[name][key], differences(total, weights[name][key]), atol=1e-6
        )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[set]\n", "not a TOML file"),
        ("[set]\ngenome = 'a'\n", r"must hold \[\[set\]\] tables"),
        ("[[set]]\ngenom = 'a'\n", "in set 1, there is no key genom"),
        ("[[set]]\ngenome = 'a'\n", "annotation is missing"),
        ("[[set]]\nannotation = 'a'\n", "give an alignment, a genome, or both"),
        ("[[set]]\ngenome = 'a'\nannotation = 'b'\nweight = 0\n", "weight"),
        ("[[set]]\ngenome = 3\nannotation = 'b'\n", "genome must be"),
        ("[[set]]\nalignment = [3]\nannotation = 'b'\n", "alignment must be"),
        ("[[set]]\ngenome = 'a'\nannotation = 'b'\n", "b: .*[Nn]o such file"),
    ],
)
def test_a_wrong_file_of_sets_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        phylocrf.train(sets=write(tmp_path, "sets.toml", text))


def test_sets_take_no_other_inputs():
    with pytest.raises(InputError, match="each set names its own inputs"):
        phylocrf.train(sets=[{}], genome="a.fa")


@pytest.mark.parametrize("tree", [None, TREE], ids=["the model's tree", "a given tree"])
def test_the_model_finds_its_target_under_the_new_names(tree, tmp_path):
    """The files have two species' names the wrong way round, and `rename` puts them right."""
    swap = {TARGET: "Spasserinii_P63", "Spasserinii_P63": TARGET}

    def swapped(text):
        return re.sub("|".join(swap), lambda name: swap[name[0]], text)

    given = {"regions": "chr_10:400001-450000"}
    expected = phylocrf.predict("zymoseptoria", alignment=TEST_ALIGNMENT, tree=tree, **given)
    maf = write(tmp_path, "a.maf", swapped(gzip.decompress(TEST_ALIGNMENT.read_bytes()).decode()))
    tree = tree and write(tmp_path, "t.nwk", swapped(tree.read_text()))
    found = phylocrf.predict("zymoseptoria", alignment=maf, tree=tree, rename=swap, **given)
    assert structures(found) == structures(expected)
