import csv

import pytest

import phylocrf
from phylocrf import Region
from phylocrf.studies.design import split_folds
from tests.helpers import (
    EXAMPLE,
    ROOT,
    TEST_ALIGNMENT,
    TEST_GENES,
    TREE,
    maf_blocks,
    maf_text,
    write,
)


def test_an_experiment_reports_resumes_and_keeps_names_as_text(tmp_path, caplog):
    name = "=<b>$x;%"
    tree = phylocrf.parse_tree(f"((t:.05,'{name}':.1):.1,far:.3);")
    made = phylocrf.simulate("zymoseptoria", tmp_path / "data", tree=tree, length=300_000)
    options = {
        "alignment": made.alignment,
        "tree": tree,
        "target": "t",
        "annotation": made.truth["t"],
        "folds": 2,
    }
    options |= {"recipe": ["phylo-hmm", "self-training"], "leave_one_out": True, "add_one": True}
    options |= {"subset": {name: [name, "far"]}, "learning_curve": [10]}
    findings = phylocrf.experiment(tmp_path, **options)
    rows = {row.variant.name: row for row in findings.rows}
    assert list(rows) == [
        "phylo-hmm",
        "self-training",
        "none",
        f"without {name}",
        "without far",
        f"only {name}",
        "only far",
        name,
        "10 genes",
    ]
    assert rows[name].gene == (0, 0, 0)
    assert rows["without far"].accuracy == rows[f"only {name}"].accuracy
    gap = rows["10 genes"].gene
    assert gap.value == pytest.approx(
        rows["10 genes"].accuracy.gene.f1 - rows["phylo-hmm"].accuracy.gene.f1
    )
    assert gap.low < gap.value < gap.high

    page = (tmp_path / "report.html").read_text()
    assert (page.count("<svg"), "<b>" in page, "=&lt;b&gt;$x;%" in page, "src=" in page) == (
        5,
        False,
        True,
        False,
    )
    with (tmp_path / "results.tsv").open() as stream:
        assert f"'{name}" in [row["variant"] for row in csv.DictReader(stream, delimiter="\t")]
    caplog.set_level("INFO", "phylocrf")
    assert phylocrf.experiment(tmp_path, **options).rows == findings.rows
    assert "12 runs, of which 12 are done" in caplog.text
    assert [record["variant"] for record in findings.records()] == list(rows)


def test_runs_are_repeated_when_the_test_regions_alignment_changes(tmp_path, caplog):
    tree = phylocrf.parse_tree("(t:.1,near:.1);")
    made = phylocrf.simulate("zymoseptoria", tmp_path, tree=tree, length=60_000, sequences=2)
    options = {"tree": tree, "target": "t", "annotation": made.truth["t"], "recipe": "phylo-hmm"}
    options |= {"regions": "seq1", "test_regions": "seq2", "learning_curve": [10]}
    blocks = maf_blocks(made.alignment.read_text())
    informant = blocks[-1][1]
    informant[-1] = informant[-1].replace("A", "C", 1)
    changed = write(tmp_path, "changed.maf", maf_text(blocks))
    caplog.set_level("INFO", "phylocrf")
    for alignment, done in ((made.alignment, 0), (changed, 0), (made.alignment, 2)):
        caplog.clear()
        phylocrf.experiment(tmp_path / "study", alignment=alignment, **options)
        assert f"2 runs, of which {done} are done" in caplog.text


def test_folds_share_out_every_base_once():
    folds = split_folds([Region("a", 10, 110), Region("b", 0, 50)], 3)
    assert [test for _, test in folds] == [
        [Region("a", 10, 60)],
        [Region("a", 60, 110)],
        [Region("b", 0, 50)],
    ]
    assert folds[1][0] == [Region("a", 10, 60), Region("b", 0, 50)]


def test_a_locus_picture(model, tmp_path):
    phylocrf.plot(
        model,
        tmp_path / "a.svg",
        alignment=TEST_ALIGNMENT,
        reference=TEST_GENES,
        regions="chr_10:450001-470000",
    )
    picture = (tmp_path / "a.svg").read_text()
    assert all(
        word in picture for word in ("reference", "predicted", "posterior", "Spasserinii_P63")
    )


def test_inspect_describes_files_and_compares_their_names(tmp_path):
    files = [EXAMPLE["alignment"], TREE, ROOT / "alignments/chr_7.genes.gff.gz", "zymoseptoria"]
    inspection = phylocrf.inspect(files)
    assert [file.kind for file in inspection.files] == ["alignment", "tree", "annotation", "model"]
    assert not inspection.conflicts
    others = write(tmp_path, "g.fa", ">chr_7\nACGT"), write(tmp_path, "t.nwk", "(a,b);"), TEST_GENES
    conflicts = "\n".join(phylocrf.inspect([files[0], *others]).conflicts)
    assert all(
        words in conflicts
        for words in ("different assemblies", "share their species", "share their sequences")
    )
