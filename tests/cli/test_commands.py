import gzip
import json
import os
import resource
import shutil
import signal
import subprocess
import sys

import pytest
from Bio import SeqIO

import phylocrf
from phylocrf.cli import cli
from phylocrf.io.files import open_output
from tests.helpers import ROOT, TARGET, TEST_ALIGNMENT, TEST_GENES, TREE, structures, write

PREDICT = "predict", "--model", "zymoseptoria", "--alignment"


def test_train_predict_evaluate(run, simulated, tmp_path):
    truth, data = simulated.truth[TARGET], ("--alignment", simulated.alignment)
    done = run(
        "train",
        *data,
        "--tree",
        TREE,
        "--target",
        TARGET,
        "--annotation",
        truth,
        "--recipe",
        "phylo-hmm",
        "-o",
        "m",
    )
    assert "genes used" in done.stderr
    assert run("predict", "--model", "m", *data, "-o", "genes.gtf.gz", "--quiet").stderr == ""
    scores = json.loads(
        run("evaluate", "--reference", truth, "--prediction", "genes.gtf.gz", "--json").stdout
    )
    assert (
        scores
        == phylocrf.evaluate(
            truth, phylocrf.predict(tmp_path / "m", alignment=simulated.alignment)
        ).to_dict()
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["genes.gtf.gz", "m"]


def test_the_other_commands(run, simulated, tmp_path):
    data, model = ("--alignment", "store"), ("--model", "zymoseptoria")
    run("simulate", *model, "--length", 30_000, "-o", "s")
    run("pack", "--alignment", "s/alignment.maf", "-o", "store")
    run("fit-tree", *data, "--tree", TREE, "--substitution", "hky85", "-o", "n.mod")
    run(
        "conservation",
        *data,
        "--neutral",
        "n.mod",
        "--transitions",
        "0.02,0.01",
        "-o",
        "c.wig",
        "--elements",
        "c.bed",
    )
    assert (
        run("score", *model, *data, "--orfs", 600, "--tracks", "t", "--track-format", "wig")
        .stdout.splitlines()[1]
        .startswith("orf1\tseq1")
    )
    run("plot", *model, *data, "--regions", "seq1:1-9000", "-o", "p.png")
    run("predict", *model, "--alignment", "s/alignment.maf", "--target", "all", "-o", "all")
    assert "Names agree" in run("inspect", "store", "n.mod", f"all/{TARGET}.gff3").stdout
    assert run("recipes", "craig").stdout.startswith("description")
    assert (len(list(tmp_path.glob("t.*.wig"))), len(list(tmp_path.glob("all/*.gff3")))) == (4, 13)
    assert all((tmp_path / name).stat().st_size for name in ("c.wig", "c.bed", "p.png"))


@pytest.mark.skipif(
    not (shutil.which("gt") and shutil.which("gffread")), reason="needs genometools and gffread"
)
@pytest.mark.parametrize("name", ["genes.gff3", "genes.gtf"])
def test_other_programs_accept_the_output(simulated, tmp_path, name):
    records = SeqIO.parse(simulated.genomes[TARGET], "fasta")
    text = "".join(
        f">{r.id}_{at}\n{r.seq[at : at + 4001]}\n" for r in records for at in range(0, 76_000, 4001)
    )
    genes = phylocrf.predict("zymoseptoria", genome=write(tmp_path, "g.fa", text))
    genes.write(tmp_path / name, proteins=tmp_path / "ours.faa")
    assert {gene.phase for gene in genes} == {0, 1, 2}
    assert structures(phylocrf.read_annotation(tmp_path / name)) == sorted(
        structures(genes), key=lambda s: (s[0], s[2])
    )
    if name.endswith("gff3"):
        subprocess.run(["gt", "gff3validator", "-typecheck", "so", name], cwd=tmp_path, check=True)
    subprocess.run(["gffread", "-g", "g.fa", "-y", "theirs.faa", name], cwd=tmp_path, check=True)
    ours, theirs = (
        {r.id: str(r.seq) for r in SeqIO.parse(tmp_path / own, "fasta")}
        for own in ("ours.faa", "theirs.faa")
    )
    assert ours == theirs


def test_help_has_an_example_for_each_command_and_does_not_load_numba():
    for name, command in cli.commands.items():
        assert f"phylocrf {name} " in f"{command.epilog} "
    code = "import sys, phylocrf.cli; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=False).returncode == 0


def test_pipes_and_several_files(run, tmp_path):
    text = gzip.decompress(TEST_ALIGNMENT.read_bytes()).decode()
    middle = text.index("\na ", len(text) // 2)
    piped = run(*PREDICT, "-", input=text).stdout
    split = run(
        *PREDICT,
        write(tmp_path, "1.maf", text[:middle]),
        write(tmp_path, "2.maf", text[middle:]),
        "--threads",
        1,
    ).stdout
    assert piped.splitlines()[4:] == split.splitlines()[4:] != []
    assert "# command: phylocrf predict --model zymoseptoria" in piped


def test_a_closed_pipe_ends_the_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [sys.executable, "-m", "phylocrf", *PREDICT, TEST_ALIGNMENT, "-q"],
        cwd=ROOT,
        stdout=writer,
        stderr=subprocess.PIPE,
        check=False,
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (-signal.SIGPIPE, b"")


def test_bad_input_gets_one_line_and_spares_the_output(run, tmp_path):
    old, cut = (
        write(tmp_path, "old", "precious"),
        write(tmp_path, "cut.maf.gz", TEST_ALIGNMENT.read_bytes()[:200_000]),
    )
    train = "train", "--alignment", TEST_ALIGNMENT, "--tree", TREE, "--annotation", TEST_GENES
    for arguments, message in (
        ((*PREDICT, cut), "cut.maf.gz: the file is truncated"),
        ((*PREDICT, "missing.maf"), "missing.maf: No such file"),
        ((*PREDICT, "old"), "also an input"),
        ((*PREDICT, TEST_ALIGNMENT, "--regions", "10"), "the sequences are chr_10"),
        ((*train, "--target", "Ztritici_IPO"), "the nearest names are Ztritici_IPO323"),
    ):
        (line,) = run(*arguments, "-q", "-o", "old", status=1).stderr.splitlines()
        assert message in line
    run("predict", "--nonsense", status=2)
    assert old.read_text() == "precious"


def test_a_full_disk_spares_the_output(run, tmp_path):
    run(*PREDICT, TEST_ALIGNMENT, "-o", "old")
    before = (tmp_path / "old").read_bytes()
    done = run(
        *PREDICT,
        TEST_ALIGNMENT,
        "-o",
        "old",
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)),
    )
    assert "cannot write old" in done.stderr
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("old", before)]


def test_an_interruption_spares_the_output(tmp_path):
    old = write(tmp_path, "old", "precious")
    with pytest.raises(KeyboardInterrupt), open_output(old) as stream:
        stream.write("half")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("old", "precious")]


def test_a_missing_extra_names_the_install_command(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "zarr", None)
    with pytest.raises(phylocrf.PhyloCRFError, match=r"pip install '\.\[pack\]'"):
        phylocrf.pack(TEST_ALIGNMENT, tmp_path / "store")
