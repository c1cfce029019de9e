"""Nested genes, isoforms, UTRs and proteins, from a genome to the files for submission."""

import shutil
import subprocess
from itertools import pairwise

import numpy as np
import pytest
from Bio import SeqIO

import phylocrf
from phylocrf import InputError, PhyloCRFError, Region
from phylocrf.genefinder.prediction import windows
from phylocrf.genefinder.prediction.decode import decode
from phylocrf.genefinder.training.corpus import Corpus
from phylocrf.genefinder.training.examples import make_example
from phylocrf.sources.inputs import Inputs
from tests.helpers import TEST_ALIGNMENT, reverse_text, structures, write

needs_diamond = pytest.mark.skipif(not shutil.which("diamond"), reason="needs DIAMOND")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("insect")
    made = phylocrf.simulate("drosophila", folder, tree=phylocrf.parse_tree("x;"), length=1_000_000)
    text = str(SeqIO.read(made.genomes["x"], "fasta").seq).upper()
    return made.genomes["x"], text, phylocrf.read_annotation(made.truth["x"])


@pytest.fixture(scope="module")
def alone(made):
    return predict(made[0])


def predict(genome, model="drosophila", **options):
    return phylocrf.predict(model, genome=genome, force=True, **options)


def junctions(folder, spans, reads=30):
    rows = (f"seq1\t{start + 1}\t{end}\t0\t1\t0\t{reads}\t0\t30\n" for start, end in spans)
    return {"rna": write(folder, "junctions.tab", "".join(rows))}


@pytest.mark.parametrize("turn", [str, reverse_text], ids=["as it is", "turned round"])
def test_a_gene_in_an_intron_is_found_with_its_host(made, alone, turn, tmp_path):
    _, text, _ = made
    sure = [gene for gene in alone if gene.probability > 0.6 and gene.has_start and gene.has_stop]
    guest = max((g for g in sure if not g.introns), key=lambda gene: gene.coding_length)
    hosts = [gene for gene in sure if len(gene.exons) > 2][:6]
    inserted = turn(text[guest.start - 400 : guest.end + 400])
    found = 0
    for host in hosts:
        origin = host.start - 2000
        middle = sum(host.introns[1]) // 2
        joined = text[origin:middle] + inserted + text[middle : host.end + 2000]
        moved = [[at - origin + len(inserted) * (at > middle) for at in e] for e in host.exons]
        introns = [(left[1], right[0]) for left, right in pairwise(moved)]
        genome = write(tmp_path, "g.fa", f">seq1\n{joined}\n")
        genes = predict(genome, evidence=junctions(tmp_path, introns))
        has_host = tuple(map(tuple, moved)) in [gene.exons for gene in genes]
        found += has_host and guest.protein in [gene.protein for gene in genes]
        assert [gene.start for gene in genes] == sorted(gene.start for gene in genes)
    assert found >= len(hosts) - 1 > 2


def test_isoforms_follow_reads_and_have_their_posteriors(made, alone, tmp_path):
    genome, _, truth = made
    evidence = junctions(tmp_path, {span for gene in [*truth, *alone] for span in gene.introns})
    best = predict(genome, evidence=evidence)
    every = predict(genome, evidence=evidence, isoforms=True)
    assert [each for each in every if each.name.endswith(".t1")] == list(best)
    by_gene = {each.gene: each for each in best}
    others = [each for each in every if not each.name.endswith(".t1")]
    spliced = [each for each in others if set(each.introns) - set(by_gene[each.gene].introns)]
    faint = [each for each in spliced if each.probability < 0.2 * by_gene[each.gene].probability]
    assert faint
    assert sum("reads" in each.support for each in spliced) >= 5
    assert len(set(structures(every))) == len(every)
    assert phylocrf.evaluate(truth, every).gene.found > phylocrf.evaluate(truth, best).gene.found

    unread = predict(genome, isoforms=True)
    others = [each for each in unread if not each.name.endswith(".t1")]
    scores = phylocrf.score("drosophila", genome=genome).transcripts(others)
    assert others
    np.testing.assert_allclose(
        [score.probability for score in scores], [each.probability for each in others], atol=0.01
    )


def test_nothing_depends_on_windows_or_threads_and_utrs_change_no_gene(made, tmp_path):
    genome, _, truth = made
    evidence = junctions(tmp_path, [span for gene in truth for span in gene.introns])
    wanted = {"evidence": evidence, "isoforms": True}
    whole = predict(genome, **wanted, utrs=True, window=2_000_000, threads=1)
    pieces = predict(genome, **wanted, utrs=True, window=1000, threads=2)
    assert structures(whole) == structures(pieces) == structures(predict(genome, **wanted))
    assert [each.utrs for each in whole] == [each.utrs for each in pieces]
    assert np.mean([bool(each.five_prime_utr and each.three_prime_utr) for each in whole]) > 0.9


def test_a_satellite_that_looks_like_one_gene_is_not_decoded_over_and_over(tmp_path, monkeypatch):
    genome = write(tmp_path, "g.fa", f">s\n{'CAGGTGAGTCTCCTCCTTCTCTCCCTC' * 12_000}\n")
    whole = predict(genome, "zymoseptoria", window=10**6)
    decoded = []

    def counting(crf, genome, detail, tiles):
        decoded.extend(tile.padded.length for tile in tiles)
        return decode(crf, genome, detail, tiles)

    monkeypatch.setattr(windows, "decode", counting)
    assert structures(predict(genome, "zymoseptoria", window=10_000)) == structures(whole)
    assert 324_000 in decoded
    assert sum(decoded) < 6 * 324_000


def test_min_probability(made, alone):
    assert (
        predict(made[0], min_probability=0.5) == [g for g in alone if g.probability >= 0.5] != alone
    )
    with pytest.raises(InputError, match="min_probability"):
        predict(made[0], min_probability=2)


def test_any_isoform_is_right_for_the_first_pass(made):
    genome, _, _ = made
    every = predict(genome, isoforms=True, regions="seq1:1-300000")
    other = next(each for each in every if each.name.endswith(".t2"))
    pair = [each for each in every if each.gene == other.gene]
    crf = phylocrf.load_model("drosophila").crf
    opened = Inputs(genome=genome).open_genome([crf.scorer.setting.target])
    around = [Region("seq1", min(g.start for g in pair) - 300, max(g.end for g in pair) + 300)]
    (piece,) = Corpus.gather(opened, pair, around, crf.grammar).pieces
    clamped = make_example(crf, opened, piece).labels.clamped
    origin = around[0].start - 128
    for isoform in pair:
        edges = {edge - origin for exon in isoform.exons for edge in exon}
        assert edges <= set(clamped.lattice.position.tolist())
    inner = {edge for isoform in pair for exon in isoform.exons for edge in exon}
    assert len(inner) > 2 * max(len(isoform.exons) for isoform in pair)


def test_genes_in_repeats_are_flagged(made, alone, tmp_path):
    genome, text, _ = made
    chosen = max(alone, key=lambda gene: gene.coding_length)
    start, end = chosen.start, chosen.end
    listed = predict(
        genome, evidence={"repeats": write(tmp_path, "r.bed", f"seq1\t{start}\t{end}\n")}
    )
    masked = write(
        tmp_path, "m.fa", f">seq1\n{text[:start]}{text[start:end].lower()}{text[end:]}\n"
    )
    assert listed == alone
    for genes in (listed, predict(masked)):
        flagged = [gene for gene in genes if gene.in_repeat]
        assert [start - 500 < gene.start < end for gene in flagged] == [True]


def test_informants_support_a_gene_if_one_keeps_its_frame():
    genes = phylocrf.predict("zymoseptoria", alignment=TEST_ALIGNMENT)
    genome = phylocrf.open_alignment(TEST_ALIGNMENT)
    for gene in genes:
        exons = [genome["chr_10", start:end] for start, end in gene.exons]
        bases = np.hstack([exon.bases[1:] for exon in exons])
        inserted = sum(exon.insertions[1:, :-1].sum(axis=1, dtype=int) for exon in exons)
        keeps = ((bases < 4).mean(axis=1) >= 0.8) & ((inserted - (bases == 5).sum(axis=1)) % 3 == 0)
        assert gene.support == ("informants",) * bool(keeps.any())
    lone = phylocrf.predict("zymoseptoria", alignment=TEST_ALIGNMENT, informants="none")
    assert not any(gene.support for gene in lone)


@pytest.mark.skipif(not (shutil.which("gt") and shutil.which("gffread")), reason="needs both")
def test_the_files_for_submission(made, run, tmp_path):
    _, text, truth = made
    genome = write(tmp_path, "g.fa", f">seq1\n{text[: truth[40].exons[0][0] + 200]}\n")
    (rna,) = junctions(tmp_path, [span for gene in truth[:40] for span in gene.introns]).values()
    given = ["predict", "--model", "drosophila", "--genome", genome, "--evidence", f"rna={rna}"]
    given += ["--force", "--utrs", "--isoforms", "--prefix", "ABC1"]
    run(*given, "-o", "g.gff3", "--cds", "cds.fa", "--transcripts", "mrna.fa")
    subprocess.run(["gt", "gff3validator", "g.gff3"], cwd=tmp_path, check=True)
    gffread = ["gffread", "g.gff3", "-g", genome, "-x", "x.fa", "-w", "w.fa"]
    subprocess.run(gffread, cwd=tmp_path, check=True)

    def fasta(name):
        return {record.id: str(record.seq) for record in SeqIO.parse(tmp_path / name, "fasta")}

    assert fasta("cds.fa") == fasta("x.fa")
    assert fasta("mrna.fa") == fasta("w.fa") != fasta("cds.fa")
    written = (tmp_path / "g.gff3").read_text()
    assert written.count("locus_tag=ABC1_0000") == written.count("\tgene\t") > 30
    assert written.count("best=true") == written.count(".t2;Parent=") > 0
    assert "support=reads" in written
    for row in (line.split("\t") for line in written.splitlines() if line[0] != "#"):
        if row[2] == "gene":
            gene_start, gene_end = int(row[3]), int(row[4])
        assert gene_start <= int(row[3]) <= int(row[4]) <= gene_end
    assert "3 to 12 letters" in run(*given[:-1], "1_a", status=1).stderr

    genes = predict(genome, evidence={"rna": rna}, utrs=True, isoforms=True)
    genes.write(tmp_path / "g.gtf")
    expected = sorted((gene.exons, gene.utrs) for gene in genes)
    for name in ("g.gff3", "g.gtf"):
        read = phylocrf.read_annotation(tmp_path / name)
        assert sorted((gene.exons, gene.utrs) for gene in read) == expected


def proteins_of(made, genes, folder):
    """Of a relative, in which every seventh amino acid differs."""
    code = phylocrf.GeneticCode.ncbi()
    records = ""
    for gene in genes:
        acids = list(code.translate(phylocrf.data.alphabet.encode(gene.coding_sequence(made[1]))))
        acids[3:-1:7] = "S" * len(acids[3:-1:7])
        records += f">same name\r\n{''.join(acids)}\r\n>empty\r\n"
    return write(folder, "p.faa", records)


@needs_diamond
def test_proteins_give_exact_signals_and_help_only_where_they_hit(made, alone, tmp_path):
    genome, _, truth = made
    known = [gene for gene in truth if gene.end < 500_000 and gene.has_start and gene.has_stop]
    proteins = proteins_of(made, known, tmp_path)
    found = phylocrf.read_evidence(proteins, genome=genome)
    ends = [(g.strand, (g.start, g.end - 3)[:: 1 if g.strand == "+" else -1]) for g in known]
    starts = {(strand, first, first + 3) for strand, (first, _) in ends}
    stops = {(strand, last, last + 3) for strand, (_, last) in ends}
    introns = {(g.strand, *span) for g in known for span in g.introns}
    for kind, true in (("start", starts), ("stop", stops), ("intron", introns)):
        named = {(each.strand, each.start, each.end) for each in found if each.kind == kind}
        assert len(named & true) > max(0.3 * len(true), 0.9 * len(named))

    helped = predict(genome, evidence={"proteins": proteins})
    before, after = (phylocrf.evaluate(known, genes).gene.found for genes in (alone, helped))
    assert after > before + 5
    assert sum("proteins" in gene.support for gene in helped) > 0.7 * len(known)
    beyond = [structures(g for g in genes if g.start > 600_000) for genes in (alone, helped)]
    assert beyond[0] == beyond[1]


def test_what_is_wrong_with_proteins_is_named(made, tmp_path, monkeypatch):
    genome, _, truth = made
    with pytest.raises(InputError, match="not of proteins"):
        predict(genome, evidence={"proteins": genome})
    with pytest.raises(InputError, match="no hits of proteins"):
        predict(genome, evidence={"proteins": write(tmp_path, "r.bed", "seq1\t5\t50\n")})
    proteins = proteins_of(made, truth[1:3], tmp_path)
    far = {"regions": "seq1:900001-950000"}
    assert predict(genome, evidence={"proteins": proteins}, **far) == predict(genome, **far)
    assert "evidence\n  4 proteins" in str(phylocrf.inspect([proteins]))
    with pytest.raises(InputError, match="together with a genome"):
        phylocrf.read_evidence(proteins)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(PhyloCRFError, match="apt install diamond-aligner"):
        predict(genome, evidence={"proteins": proteins})
