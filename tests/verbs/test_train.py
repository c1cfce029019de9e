from dataclasses import replace

import numpy as np
import pytest
from Bio import SeqIO

import phylocrf
from phylocrf import InputError, Recipe
from phylocrf.io.gff import write_gtf
from phylocrf.learning import checkpoint, examples
from tests.helpers import QUICK, structures, write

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


@pytest.mark.parametrize("name", sorted(set(phylocrf.bundled_recipes()) - {"labels", "default"}))
def test_every_recipe_learns_and_is_stored(data, name, tmp_path):
    model = phylocrf.train(
        **data, recipe=Recipe.load(name).with_training(epochs=1, least_steps=25, batch=1)
    )
    model.save(tmp_path / "m")
    assert exon_f1(tmp_path / "m", data) > 25


@pytest.mark.parametrize(
    "objective", ["generative", "likelihood", "margin", "label-accuracy", "boundary-accuracy"]
)
def test_every_objective_works_on_the_chain(data, objective):
    model = phylocrf.train(
        **data, recipe=TINY.without("phylogeny"), objective=objective, decoder="chain"
    )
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


def test_an_interrupted_run_resumes_exactly(data, tmp_path, monkeypatch, caplog):
    recipe, path, save = (
        TINY.with_training(epochs=6),
        tmp_path / "progress",
        checkpoint.Checkpoint.save,
    )

    def save_and_stop(self, *arguments):
        save(self, *arguments)
        if arguments[1]["epochs"] == 3:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpoint.Checkpoint, "save", save_and_stop)
        phylocrf.train(**data, recipe=recipe, checkpoint=path)
    caplog.set_level("INFO", "phylocrf")
    resumed = phylocrf.train(**data, recipe=recipe, checkpoint=path)
    assert "Resuming" in caplog.text
    assert not path.exists()
    assert same_weights(resumed, phylocrf.train(**data, recipe=recipe))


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
    rows = (
        f"{g.sequence} {a + 1} {b} {1 + (g.strand == '-')} 0 0 9 0 20\n"
        for g in genes
        for a, b in g.introns
    )
    evidence = {"junctions": write(tmp_path, "SJ.out.tab", "".join(rows))}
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


def test_a_model_adapts_to_another_tree(model, tmp_path):
    tree = phylocrf.parse_tree("((x:.03,y:.04):.05,z:.2);")
    made = phylocrf.simulate("zymoseptoria", tmp_path, tree=tree, length=60_000, sequences=3)
    data = {"alignment": made.alignment, "annotation": made.truth["x"]}
    adapted = phylocrf.train(
        **data, tree=tree, target="x", regions="seq1", start_from=model, recipe=TINY
    )
    assert adapted.setting.species == ("x", "y", "z")
    assert exon_f1(adapted, data) > 40


def test_annotate_needs_no_annotation_and_no_tree(tmp_path):
    made = phylocrf.simulate(
        "zymoseptoria",
        tmp_path,
        tree=phylocrf.parse_tree("((x:.1,y:.1):.1,z:.2,w:.3);"),
        length=600_000,
    )
    genes, trained = phylocrf.annotate(alignment=made.alignment, recipe=QUICK)
    assert set(trained.tree.leaves) == set("wxyz")
    assert phylocrf.evaluate(made.truth["x"], genes).exon.f1 > 50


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
