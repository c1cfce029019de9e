from dataclasses import replace

import numpy as np
import pytest
from Bio import SeqIO

import phylocrf
from phylocrf import InputError, Recipe
from phylocrf.data.window import SPACER
from phylocrf.genefinder.training.corpus import Corpus
from phylocrf.genefinder.training.examples import make_example
from phylocrf.io.gff import write_gtf
from phylocrf.io.regions import read_regions
from phylocrf.learning import checkpoint, examples
from phylocrf.learning.fitting import count_weights
from phylocrf.learning.objectives import OBJECTIVES
from tests.helpers import QUICK, spaced, structures, write

TINY = QUICK.with_training(epochs=3, least_steps=0, batch=1)


@pytest.fixture(scope="module")
def data(simulated, simulated_inputs):
    return simulated_inputs | {
        "annotation": simulated.truth[simulated.target],
        "regions": "seq1,seq2",
    }


def exon_f1(model, data, **options):
    found = phylocrf.predict(model, alignment=data["alignment"], regions="seq3", **options)
    return phylocrf.evaluate(data["annotation"], found, regions="seq3").exon.f1


def same_weights(first, second):
    pairs = (
        (own[key], second.crf.weights[name][key])
        for name, own in first.crf.weights.items()
        for key in own
    )
    return all(np.array_equal(*pair) for pair in pairs)


@pytest.fixture(scope="module")
def tiny(data):
    return phylocrf.train(**data, recipe=TINY, threads=1)


def counted_and_trained_loss(model, crf, data):
    """Of a CRF's last pass, on the training data, by the recipe's own objective."""
    genome = phylocrf.open_alignment(data["alignment"], tree=model.tree, target=model.target)
    genes = phylocrf.read_annotation(data["annotation"])
    corpus = Corpus.gather(genome, genes, read_regions(data["regions"]), crf.grammar)
    pieces = [make_example(crf, genome, piece) for piece in corpus.pieces]
    start = count_weights(crf.last_scorer, pieces, corpus.label_counts)
    counted = replace(crf, weights=crf.weights | start)
    schedule = model.recipe.training
    objective = OBJECTIVES[schedule.objective]
    return [
        sum(
            objective(labels, each.potentials(inputs), schedule.margin)[0]
            for inputs, labels, _ in pieces
        )
        for each in (counted, crf)
    ]


@pytest.mark.parametrize("name", sorted(set(phylocrf.bundled_recipes()) - {"labels"}))
def test_every_recipe_learns_and_is_stored(data, name, tmp_path):
    recipe = replace(Recipe.load(name), site_filter=True)
    data = data | {"informants": ["Zardabiliae_111", "Spasserinii_P63"]}
    # Cross-fitting gives up some of the fit to the training genes, which is what is checked here.
    recipe = recipe.with_training(epochs=1, least_steps=25, batch=1, cross_fit_below=0)
    model = phylocrf.train(**data, recipe=recipe)
    model.save(tmp_path / "m")
    assert exon_f1(tmp_path / "m", data) > 25
    if recipe.training.objective != "generative":
        for crf in {model.crf.first_pass, model.crf}:
            counted, trained = counted_and_trained_loss(model, crf, data)
            assert trained < 0.9 * counted


def test_without_the_site_filter_every_motif_is_a_candidate(simulated, data, tmp_path):
    alone = {"genome": simulated.genomes[simulated.target]}
    recipe = replace(Recipe.load("self-training"), site_filter=False)
    phylocrf.train(**alone, annotation=data["annotation"], recipe=recipe).save(tmp_path / "m")
    model = phylocrf.load_model(tmp_path / "m")
    window = spaced({"target": "CCCCCGTCCCCCGCCCCCCGTCCCCC"})
    sites = model.crf.views(window)[0].candidates
    donors = sites.position[sites.kind == model.crf.grammar.kind("donor")]
    assert set(donors - SPACER) == {5, 12, 19}
    assert phylocrf.evaluate(data["annotation"], phylocrf.predict(model, **alone)).exon.f1 > 40


def test_too_few_genes_are_refused_unless_a_model_is_adapted(data, tiny):
    few = data | {"regions": "seq1:1-20000", "recipe": TINY, "informants": "none"}
    with pytest.raises(InputError, match=r"too few .* `train --from MODEL`"):
        phylocrf.train(**few)
    for permission in ({"force": True}, {"start_from": tiny}):
        assert 0 < phylocrf.train(**few, **permission).provenance["genes_used"] < 20


@pytest.mark.parametrize(
    "objective", ["generative", "likelihood", "margin", "label-accuracy", "boundary-accuracy"]
)
def test_every_objective_works_on_the_chain(data, objective):
    model = phylocrf.train(**data, recipe=TINY, objective=objective, decoder="chain")
    assert "lengths" not in model.scorer.features
    # Counting alone cannot discount features that overlap.
    assert exon_f1(model, data) > (10 if objective == "generative" else 25)


def test_the_seed_fixes_the_model_whatever_the_threads_or_the_memory(data, tiny, monkeypatch):
    assert not same_weights(tiny, phylocrf.train(**data, recipe=TINY, seed=1))
    monkeypatch.setattr(examples, "BUDGET", 1)
    assert same_weights(tiny, phylocrf.train(**data, recipe=TINY, threads=3))


def test_the_annotations_format_does_not_matter(data, tiny, tmp_path):
    genes, bed, table = phylocrf.read_annotation(data["annotation"]), "", ""
    with (tmp_path / "gtf").open("w") as stream:
        write_gtf(genes, stream)
    for g in genes:
        starts, ends, sizes, offsets = (
            ",".join(map(str, own))
            for own in zip(*((a, b, b - a, a - g.start) for a, b in g.exons), strict=True)
        )
        bed += (
            f"{g.sequence} {g.start} {g.end} {g.name} 0 {g.strand} {g.start} {g.end} 0"
            f" {len(g.exons)} {sizes} {offsets}\n"
        )
        table += (
            f"{g.name} {g.sequence} {g.strand} {g.start} {g.end} {g.start} {g.end} {len(g.exons)}"
            f" {starts} {ends}\n"
        )
    no_stops = "".join(
        line for line in (tmp_path / "gtf").read_text().splitlines(True) if "stop_codon" not in line
    )
    for text in (no_stops, bed, table):
        assert same_weights(
            tiny,
            phylocrf.train(**data | {"annotation": write(tmp_path, "genes", text)}, recipe=TINY),
        )


def junctions_of(genes, folder, shift=0):
    rows = (
        f"{gene.sequence} {start + 1 + shift} {end + shift} {1 + (gene.strand == '-')} 0 0 9 0 20\n"
        for gene in genes
        for start, end in gene.introns
    )
    return {"junctions": write(folder, "SJ.out.tab", "".join(rows))}


def interrupt(monkeypatch, **arguments):
    """Stop training just after its first checkpoint."""
    save = checkpoint.Checkpoint.save

    def save_and_stop(self, key, arrays):
        save(self, key, arrays)
        if arrays["epochs"] == 3:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpoint.Checkpoint, "save", save_and_stop)
        phylocrf.train(**arguments)


def test_an_interrupted_run_resumes_exactly(data, tmp_path, monkeypatch, caplog):
    data = data | {"recipe": TINY.with_training(epochs=6), "informants": "none"}
    path = tmp_path / "progress"
    interrupt(monkeypatch, **data, checkpoint=path)
    caplog.set_level("INFO", "phylocrf")
    resumed = phylocrf.train(**data, checkpoint=path)
    assert "Resuming" in caplog.text
    assert not path.exists()
    assert same_weights(resumed, phylocrf.train(**data))


def test_a_run_starts_afresh_after_its_evidence_has_changed(
    data, tiny, tmp_path, monkeypatch, caplog
):
    genes = phylocrf.read_annotation(data["annotation"])
    data = data | {"recipe": TINY.with_training(epochs=6), "start_from": tiny}
    path = tmp_path / "progress"
    interrupt(monkeypatch, **data, evidence=junctions_of(genes, tmp_path, 20), checkpoint=path)
    caplog.set_level("INFO", "phylocrf")
    corrected = junctions_of(genes, tmp_path)
    again = phylocrf.train(**data, evidence=corrected, checkpoint=path)
    assert "starting afresh" in caplog.text
    assert same_weights(again, phylocrf.train(**data, evidence=corrected))


def test_a_file_that_is_no_checkpoint_is_left_alone(data, tmp_path):
    path = write(tmp_path, "notes", "mine")
    with pytest.raises(InputError, match="not a checkpoint"):
        phylocrf.train(**data, recipe=TINY, checkpoint=path)
    assert path.read_text() == "mine"


def test_early_stopping(data, caplog):
    caplog.set_level("INFO", "phylocrf")
    phylocrf.train(
        **data, recipe=TINY.with_training(epochs=200, validation=0.3, prior=0.0, rate=1.0)
    )
    assert "Stopped early" in caplog.text


def test_nan_stops_training(data):
    @phylocrf.feature
    def broken(window):
        return np.full(len(window), np.nan)

    with pytest.raises(InputError, match="NaN"):
        phylocrf.train(**data, recipe=TINY.with_feature("broken"))


def test_the_target_alone_and_another_genetic_code(simulated, data):
    genome = simulated.genomes[simulated.target]
    # In code 6 only TGA stops, so the other genes are set aside.
    model = phylocrf.train(
        genome=genome, annotation=data["annotation"], recipe=TINY, genetic_code=6
    )
    assert model.provenance["genes_set_aside"]["no stop codon"] > 0
    genes = [gene for gene in phylocrf.predict(model, genome=genome) if gene.has_stop]
    bases = phylocrf.open_alignment(None, genome=genome, target="target")
    assert {tuple(gene.spliced(bases[gene.sequence, :].target)[-3:]) for gene in genes} == {
        (3, 2, 0)
    }


def test_evidence_helps_is_required_and_can_be_added(data, tiny, tmp_path):
    genes = phylocrf.read_annotation(data["annotation"])
    evidence = junctions_of(genes, tmp_path)
    added = phylocrf.train(
        **data, start_from=tiny, evidence=evidence, recipe=TINY.with_training(epochs=20)
    )
    assert same_weights(tiny, added)
    assert exon_f1(added, data, evidence=evidence) > exon_f1(tiny, data) + 2
    with pytest.raises(InputError, match="--allow-missing-evidence"):
        exon_f1(added, data)
    assert exon_f1(added, data, allow_missing_evidence=True) == exon_f1(tiny, data)
    with pytest.raises(InputError, match="knows no evidence named junctions"):
        exon_f1(tiny, data, evidence=evidence)
    coverage = {"junctions": write(tmp_path, "depth.bedgraph", "seq3\t10\t900\t7.5\n")}
    with pytest.raises(InputError, match=r"kinds value, but .* from intron"):
        exon_f1(added, data, evidence=coverage)
    with pytest.raises(InputError, match=r"kinds value, but .* from intron"):
        phylocrf.train(**data, start_from=added, evidence=coverage)


def test_a_model_adapts_to_another_tree(model, tmp_path):
    tree = phylocrf.parse_tree("((x:.03,y:.04):.05,z:.2);")
    made = phylocrf.simulate("zymoseptoria", tmp_path, tree=tree, length=60_000, sequences=3)
    data = {"alignment": made.alignment, "annotation": made.truth["x"]}
    adapted = phylocrf.train(
        **data, tree=tree, target="x", regions="seq1", start_from=model, recipe=QUICK
    )
    assert adapted.setting.species == ("x", "y", "z")
    assert exon_f1(adapted, data) > exon_f1(model, data, force=True) + 10


def test_a_ladder_of_two_thousand_species(simulated, tmp_path):
    genes = phylocrf.read_annotation(simulated.truth[simulated.target])[:2]
    text = str(
        next(SeqIO.parse(simulated.genomes[simulated.target], "fasta")).seq[: genes[-1].end + 50]
    )
    lead = f"s s0.seq1 0 {len(text)} + {len(text)} {text}\n"
    near = "".join(
        f"s s{n}.c 0 300 + 300 {text[:300].rjust(len(text), '-')}\n" for n in range(1, 2000)
    )
    alignment, tree = (
        write(tmp_path, "a.maf", f"a\n{lead}{near}"),
        "(" * 1999 + "s0:.01" + "".join(f",s{n}:.01):.001" for n in range(1, 2000)),
    )
    model = phylocrf.train(
        alignment=alignment,
        tree=write(tmp_path, "t.nwk", tree),
        target="s0",
        annotation=genes,
        recipe=TINY,
        force=True,
    )
    model.save(tmp_path / "m")
    assert (
        phylocrf.evaluate(genes, phylocrf.predict(tmp_path / "m", alignment=alignment)).base.f1 > 50
    )


def test_annotations_of_other_genomes_are_refused(data):
    genes = phylocrf.read_annotation(data["annotation"])
    for wrong, message in (
        ([gene.shifted(-7) for gene in genes], "another assembly"),
        ([gene.shifted(10**6) for gene in genes], "beyond the end"),
        (
            [replace(gene, sequence="1") for gene in genes],
            "the annotation has 1; the genome has seq1",
        ),
    ):
        with pytest.raises(InputError, match=message):
            phylocrf.train(**data | {"annotation": wrong})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('decoder = "chain"\n[features]\nlengths = {}', "a chain cannot use lengths"),
        ("[features]\nkmer = {}", "nearest are kmers"),
        ("[features]\nkmers = { order = 3 }", "no option order"),
        ('[training]\nepochs = "many"', "epochs must be a whole number"),
        ("[training", "not a TOML recipe"),
    ],
)
def test_bad_recipes(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        Recipe.load(write(tmp_path, "recipe.toml", text))


def test_a_saved_model_predicts_the_same(model, model_file, data):
    found = [phylocrf.predict(own, alignment=data["alignment"]) for own in (model, model_file)]
    assert structures(found[0]) == structures(found[1])
