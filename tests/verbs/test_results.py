"""What a notebook sees."""

import logging
import statistics

import pytest

import phylocrf
from phylocrf import Prediction
from tests.helpers import TARGET, TEST_ALIGNMENT, TEST_GENES, write

LOCUS = {"alignment": TEST_ALIGNMENT, "regions": "chr_10:560001-600000"}


@pytest.fixture(scope="module")
def genes():
    return phylocrf.predict("zymoseptoria", **LOCUS)


def test_a_slice_of_a_prediction_writes_itself(genes, tmp_path):
    part = genes[2:6:2]
    assert type(part) is Prediction
    assert list(part) == [genes[2], genes[4]]
    part.write(tmp_path / "part.gff3")
    assert "##sequence-region chr_10" in (tmp_path / "part.gff3").read_text()
    assert [gene.exons for gene in phylocrf.read_annotation(tmp_path / "part.gff3")] == [
        gene.exons for gene in part
    ]


def test_a_stream_can_be_read_twice(genes, tmp_path):
    stream = phylocrf.predict("zymoseptoria", **LOCUS, stream=True)
    for name in ("first.gff3", "second.gtf"):
        stream.write(tmp_path / name)
        assert len(phylocrf.read_annotation(tmp_path / name)) == len(genes) > 5


def test_records_hold_plain_values(genes):
    scores = phylocrf.score("zymoseptoria", **LOCUS).transcripts(genes)
    for records in (genes.records(), scores.records()):
        assert [record["start"] for record in records] == [gene.start for gene in genes]
        assert {type(value) for record in records for value in record.values()} <= {
            str,
            int,
            float,
            bool,
        }
    assert genes.records()[0]["probability"] == genes[0].probability


def test_reprs_are_a_few_lines(genes):
    model = phylocrf.load_model("zymoseptoria")
    scoring = phylocrf.score(model, **LOCUS)
    accuracy = phylocrf.evaluate(TEST_GENES, genes)
    for value in (model, model.crf, genes, scoring, scoring.transcripts(genes), accuracy):
        assert 20 < len(repr(value)) < 800
    assert TARGET in repr(model)
    assert genes[0].name in repr(genes)


def test_plot_returns_the_figure_and_needs_no_path():
    figure = phylocrf.plot("zymoseptoria", **LOCUS)
    assert figure.axes[0].get_title(loc="left") == "chr_10:560001-600000"


def summary_of(caplog, **inputs):
    caplog.set_level(logging.INFO, "phylocrf")
    genes = phylocrf.predict("zymoseptoria", **inputs)
    lines = caplog.messages[-1].splitlines()[1:]
    return genes, dict(map(str.strip, line.split(":", 1)) for line in lines)


def test_the_summary_describes_the_genes(caplog):
    genes, summary = summary_of(caplog, **LOCUS, window=5000)
    introns = [end - start for gene in genes for start, end in gene.introns]
    coding = sum(gene.coding_length for gene in genes)
    assert summary["genes"] == str(len(genes))
    assert summary["coding share"] == f"{coding / 40_000:.1%} of 40,000 bases"
    assert summary["exons per gene"] == f"{1 + len(introns) / len(genes):.1f}"
    assert summary["median intron"] == f"{statistics.median_low(introns)} bases"
    assert summary["bases without sequence"] == "0 (0.0%)"


def test_the_summary_counts_holes_and_names_the_cure(caplog, tmp_path):
    text = "ACGTTGCA" * 5
    alignment = write(
        tmp_path,
        "holes.maf",
        f"a\ns {TARGET}.c 10 40 + 200 {text}\ns Spasserinii_P63.x 0 40 + 40 {text}\n\n"
        f"a\ns {TARGET}.c 100 40 + 200 {text}\n",
    )
    _, summary = summary_of(caplog, alignment=alignment)
    assert summary["bases without sequence"] == "120 (60.0%); --genome supplies them"
    assert summary["bases without informants"] == "40 (50.0%)"

    whole = f">c\n{'A' * 10}{text}{'A' * 50}{text}{'A' * 60}\n"
    _, summary = summary_of(caplog, alignment=alignment, genome=write(tmp_path, "c.fa", whole))
    assert summary["bases without sequence"] == "0 (0.0%)"
    assert summary["bases without informants"] == "160 (80.0%)"
