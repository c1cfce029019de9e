"""Relatives whose true alignment is known."""

import gzip
import logging
import lzma
import re
import sys

import pytest

import phylocrf
from phylocrf.data.alphabet import encode
from phylocrf.sources.aligning import relatives, search
from phylocrf.sources.inputs import Inputs
from tests.helpers import maf_blocks, reverse_text, structures, write
from tests.io.test_twobit import as_twobit
from tests.sequences import columns, mutated, random_bases, row_of, write_genome

pytest.importorskip("mappy")

BASES = random_bases(60_000, 0)
TARGET = {
    "chr1": BASES[:20_000] + BASES[20_000:21_000].lower() + "N" * 700 + BASES[21_000:50_000],
    "chr2": BASES[50_000:],
    "tiny": "ACG",
    "empty": "",
    "alone": random_bases(2000, 9),
}


def agreement(row, truth):
    return sum(base == true for base, true in zip(row, truth, strict=True)) / len(truth)


def aligned_row(tmp_path, target, records):
    opened = phylocrf.open_alignment(
        genome=write_genome(tmp_path, "t.fa", {"c": target}),
        relatives=write_genome(tmp_path, "r.fa", records),
    )
    return row_of(opened, "r", "c") if "r" in opened.species else " " * len(target)


@pytest.fixture
def family(tmp_path):
    """Two sisters, and an outgroup."""
    ancestor = mutated(BASES, 0.06, 1, indels=0.002)
    genomes = {
        "near": mutated(ancestor, 0.02, 2),
        "far": mutated(BASES, 0.2, 3, indels=0.004),
        "sister": mutated(ancestor, 0.02, 4),
    }
    files = [
        write_genome(
            tmp_path, f"{name}.fa", {"chr1": text[:9000], "c.2": reverse_text(text[9000:])}
        )
        for name, text in genomes.items()
    ]
    return {"genome": write_genome(tmp_path, "mine.fa", TARGET), "relatives": files}


@pytest.fixture
def small_jobs(monkeypatch):
    monkeypatch.setattr(relatives, "_TILE", 15_000)
    monkeypatch.setattr(search, "_QUERY", 6_000)


def test_a_fragmented_relative_on_both_strands(tmp_path, small_jobs):
    truth = mutated(BASES, 0.15)
    pieces = [truth[start : start + 1500] for start in range(0, len(truth), 1500)]
    records = {f"n{n}": reverse_text(text) if n % 3 else text for n, text in enumerate(pieces)}
    records |= {"gap": "N" * 500, "none": "", "short": "AC"}
    assert agreement(aligned_row(tmp_path, BASES, dict(reversed(records.items()))), truth) > 0.99


def test_cuts_of_the_target_and_of_the_index_leave_no_trace(tmp_path, small_jobs, monkeypatch):
    monkeypatch.setattr(relatives, "_INDEXED_AT_ONCE", 25_000)
    truth = mutated(BASES, 0.05)
    row = aligned_row(tmp_path, BASES, {"x": reverse_text(truth)})
    assert agreement(row, truth) > 0.999


def test_indels_keep_their_lengths_even_beyond_the_band(tmp_path):
    changed = mutated(BASES[:9000], 0.05)
    relative = changed[:2000] + changed[2007:4000] + "TTTT" + changed[4000:6000] + changed[6300:]
    opened = phylocrf.open_alignment(
        genome=write_genome(tmp_path, "t.fa", {"c": BASES[:9000]}),
        relatives={"r": write_genome(tmp_path, "any.fa", {"x": relative})},
    )
    assert [len(gap) for gap in re.findall("-+", row_of(opened, "r", "c"))] == [7, 300]
    insertions = opened["c", :].insertions[1]
    assert insertions[insertions > 0].tolist() == [4]


@pytest.mark.parametrize("spacer", [0, 8000])
def test_the_collinear_copy_beats_a_paralog_that_is_more_alike(tmp_path, spacer):
    """With a spacer, unrelated sequence parts the gene from its neighbours."""
    left = BASES[:10_000]
    gene = BASES[10_000:12_000]
    right = BASES[12_000:22_000]
    ortholog = mutated(gene, 0.2)
    target = left + random_bases(spacer, 1) + gene + random_bases(spacer, 2) + right
    place = left + random_bases(spacer, 3) + ortholog + random_bases(spacer, 4) + right
    row = aligned_row(tmp_path, target, {"paralog": gene, "place": place})
    start = len(left) + spacer
    assert agreement(row[start : start + len(gene)], ortholog) > 0.97
    assert row[len(left) : start].count(" ") >= 0.98 * spacer


def test_an_exon_with_no_long_seed_is_found_between_its_neighbours(tmp_path):
    exon = random_bases(400, 5)
    swapped = exon.translate(str.maketrans("ACGT", "CATG"))
    changed = "".join(exon[at] if at % 12 else swapped[at] for at in range(len(exon)))
    target = BASES[:5000] + random_bases(1500, 1) + exon + random_bases(1000, 2) + BASES[5000:9000]
    place = BASES[:5000] + random_bases(700, 3) + changed + random_bases(1400, 4) + BASES[5000:9000]
    assert agreement(aligned_row(tmp_path, target, {"x": place})[6500:6900], changed) > 0.98


@pytest.mark.parametrize("period", [1, 2, 7, 171])
def test_a_satellite_gives_few_seeds_and_other_sequence_keeps_its_own(period):
    array = mutated(random_bases(period, 1) * (20_000 // period), 0.02)
    query = search._without_tandem_repeats(encode(BASES[:20_000] + array))
    assert query[:19_990] == BASES[:19_990]
    assert sum(map(len, re.findall("[ACGT]{13,}", query[20_000:]))) < 0.1 * len(array)


def test_a_gene_that_has_moved_still_aligns(tmp_path):
    truth = mutated(BASES[:20_000], 0.1)
    records = {"rest": truth[:8000] + truth[11_000:], "moved": truth[8000:11_000]}
    assert agreement(aligned_row(tmp_path, BASES[:20_000], records), truth) > 0.99


def test_a_masked_repeat_aligns_only_in_its_place(tmp_path):
    repeat = random_bases(1500, 5)
    target = (
        BASES[:9000] + repeat.lower() + BASES[9000:18_000] + repeat.lower() + BASES[18_000:27_000]
    )
    copy = mutated(repeat, 0.1)
    place = BASES[:9000] + copy + BASES[9000:27_000]
    row = aligned_row(tmp_path, target, {"place": place, "elsewhere": repeat})
    assert agreement(row[9000:10_500], copy) > 0.99
    assert row[19_500:21_000].count(" ") > 1450


def test_a_stored_alignment_is_the_one_made_on_the_fly(tmp_path, family, small_jobs):
    direct = phylocrf.open_alignment(**family)
    assert direct.species == ("mine", "far", "near", "sister")
    for name in ("all.maf.gz", "all.zarr"):
        summary = phylocrf.align(tmp_path / name, **family)
        stored = phylocrf.open_alignment(tmp_path / name)
        assert row_of(stored, "mine", "alone") == TARGET["alone"]
        for sequence in ("chr1", "chr2", "tiny", "alone"):
            assert columns(stored)[1][sequence] == columns(direct)[1][sequence]
        tree = Inputs(alignment=tmp_path / name, rename={"far": "out"}).stored_tree()
        distances = tree.distances_from("mine")
        assert distances[tree.leaf("out")] == pytest.approx(0.233, abs=0.015)
        assert tree.distances_from("near")[tree.leaf("sister")] == pytest.approx(0.04, abs=0.005)
        assert tree.total_length == pytest.approx(summary.tree.total_length)


def test_pack_keeps_the_tree_and_more_files_void_it(tmp_path, family):
    first = tmp_path / "first.maf"
    second = tmp_path / "second.maf"
    phylocrf.align(first, genome=family["genome"], relatives=family["relatives"][:2])
    phylocrf.align(second, genome=family["genome"], relatives=family["relatives"][2:])
    phylocrf.pack(first, tmp_path / "s.zarr")
    assert set(Inputs(alignment=tmp_path / "s.zarr").stored_tree().leaves) == {
        "mine",
        "near",
        "far",
    }
    assert Inputs(alignment=[first, second]).stored_tree() is None
    assert Inputs(alignment=first, **family).stored_tree() is None


def test_the_maf_is_true_to_both_genomes_and_the_same_on_any_threads(tmp_path, family, small_jobs):
    for threads in (1, 3):
        phylocrf.align(tmp_path / f"{threads}.maf", **family, threads=threads)
    text = (tmp_path / "1.maf").read_text()
    assert text == (tmp_path / "3.maf").read_text()

    sequences = {f"mine.{name}": bases for name, bases in TARGET.items()}
    for path in family["relatives"]:
        lines = path.read_text().split()
        titles = [f"{path.stem}.{title[1:]}" for title in lines[::2]]
        sequences |= dict(zip(titles, lines[1::2], strict=True))
    for rows in maf_blocks(text):
        for name, start, size, strand, length, letters in rows:
            bases = sequences[name] if strand == "+" else reverse_text(sequences[name])
            assert (letters.replace("-", ""), length) == (bases[start : start + size], len(bases))


def test_regions_do_not_change_what_is_aligned_in_them(family, small_jobs):
    whole = Inputs(**family).open_genome("mine")
    part = Inputs(**family).open_genome("mine", [phylocrf.Region("chr1", 14_000, 30_000)])
    span = slice(14_000, 30_000)
    assert (part["chr1", span].bases == whole["chr1", span].bases).all()
    assert not row_of(part, "near", "chr1")[40_000:].strip()


def test_a_relative_is_read_in_any_form(tmp_path, family):
    text = mutated(BASES, 0.1)
    fasta = f">x first\r\n{text[:100].lower()}\r\n{text[100:]}".encode()
    forms = [
        write(tmp_path, "a.fna.gz", gzip.compress(fasta)),
        write(tmp_path, "b.FASTA.xz", lzma.compress(fasta.lower())),
        write(tmp_path, "c (1).2bit", as_twobit({"x": text})),
        f"d.v2={write_genome(tmp_path, 'plain', {'x': text})}",
    ]
    opened = phylocrf.open_alignment(genome=family["genome"], relatives=forms)
    assert opened.species == ("mine", "a", "b", "c_1", "d.v2")
    (row,) = {row_of(opened, name, "chr2") for name in opened.species[1:]}
    assert agreement(row, text[50_000:]) > 0.99


def test_the_table_says_which_relatives_cannot_help(tmp_path, run):
    write_genome(tmp_path, "mine.fa", {"c": BASES + "N" * 20_000})
    write_genome(tmp_path, "half.fa", {"c": mutated(BASES[:30_000], 0.1)})
    write_genome(tmp_path, "stranger.fa", {"c": random_bases(60_000, 7)})
    write_genome(tmp_path, "gaps.fa", {"c": "N" * 999})
    files = ["half.fa", "twin=mine.fa", "stranger.fa", "gaps.fa"]
    done = run("align", "--genome", "mine.fa", "--relatives", *files, "-o", "all.maf.gz")
    _, half, twin, stranger, gaps = (line.split(maxsplit=3) for line in done.stdout.splitlines())
    assert [float(share[:-1]) for share in half[1:]] == pytest.approx([50, 90], abs=0.5)
    assert twin[:3] == ["twin", "100.0%", "100.0%"]
    assert twin[3].startswith("too close")
    assert stranger[1] == gaps[1] == "0.0%"
    assert stranger[3].startswith("too far")
    assert phylocrf.open_alignment(tmp_path / "all.maf.gz").species == ("mine", "half", "twin")


def test_with_nothing_aligned_a_run_goes_on_but_nothing_is_saved(tmp_path, family, caplog):
    inputs = family | {"relatives": write_genome(tmp_path, "x.fa", {"c": random_bases(9000, 7)})}
    assert phylocrf.open_alignment(**inputs).species == ("mine",)
    assert [record.levelno for record in caplog.records if "too far" in record.message] == [
        logging.WARNING
    ]
    with pytest.raises(phylocrf.InputError, match="nothing of x aligns"):
        phylocrf.align(tmp_path / "all.maf", **inputs)
    assert not (tmp_path / "all.maf").exists()


def test_the_target_is_named_by_the_user_the_tree_or_its_file(tmp_path, family):
    def target(**options):
        return phylocrf.open_alignment(**family | options).species[0]

    assert target(target="given") == "given"
    assert target(tree=phylocrf.parse_tree("((near,sister),far,spare);")) == "spare"
    assert target(relatives={"mine": family["relatives"][0]}) == "target"


def test_mistakes_are_refused_before_any_aligning(tmp_path, family, monkeypatch):
    def refuse(message, **options):
        with pytest.raises(phylocrf.InputError, match=message):
            phylocrf.open_alignment(**family | options)

    monkeypatch.delattr(relatives, "Index")
    near = family["relatives"][0]
    refuse("--genome", genome=None)
    refuse("two relatives are named near", relatives=[near, write(tmp_path, "near.fna", ">a\nA")])
    refuse("the target's name", target="near")
    refuse("no FASTA record", relatives=[near, write(tmp_path, "empty.fa", "")])
    refuse("No such file", relatives=[near, f"a={tmp_path}/lost.fa"])
    refuse("protein", relatives=[near, write(tmp_path, "proteins.fa", ">a\nMKLLEP")])
    refuse("two sequences named a", relatives=write(tmp_path, "twice.fa", ">a\nAC\n>a\nGT"))
    refuse("none of the informants", tree=phylocrf.parse_tree("(mine,a,b);"))
    refuse("a path or a list", relatives=3)
    with pytest.raises(phylocrf.InputError, match="also an input"):
        phylocrf.align(near, genome=family["genome"], relatives=f"a={near}")
    monkeypatch.setitem(sys.modules, "mappy", None)
    with pytest.raises(phylocrf.PhyloCRFError, match=r"\[align\]"):
        phylocrf.open_alignment(**family)


def test_a_command_does_not_overwrite_a_named_relative(family, run):
    inputs = ["--genome", "mine.fa", "--relatives", "far.fa", "a=near.fa"]
    assert "also an input" in run("annotate", *inputs, "-o", "near.fa", status=1).stderr


def test_the_verbs_take_relatives_for_an_alignment(tmp_path, family):
    stored = tmp_path / "all.maf"
    phylocrf.align(stored, **family)
    tree = phylocrf.parse_tree("((near,sister),far,mine);")
    fitted = phylocrf.fit_tree(**family, tree=tree)
    expected = phylocrf.fit_tree(alignment=stored, tree=tree)
    assert fitted.log_likelihood == pytest.approx(expected.log_likelihood)
    elements = list(phylocrf.conservation(**family, neutral=fitted, rho=0.9).elements())
    assert elements == list(
        phylocrf.conservation(alignment=stored, neutral=fitted, rho=0.9).elements()
    )
    phylocrf.pack(None, tmp_path / "s.zarr", **family)
    assert phylocrf.open_alignment(tmp_path / "s.zarr").species == ("mine", "far", "near", "sister")


def test_genes_are_found_as_on_the_true_alignment(simulated):
    genomes = dict(simulated.genomes)
    genome = genomes.pop(simulated.target)
    true = phylocrf.predict("zymoseptoria", alignment=simulated.alignment, genome=genome)
    found = phylocrf.predict("zymoseptoria", relatives=genomes, genome=genome)
    alone = phylocrf.predict("zymoseptoria", genome=genome, force=True)
    shared = [len(set(structures(true)) & set(structures(genes))) for genes in (found, alone)]
    assert shared[0] >= 0.95 * len(true)
    assert shared[0] > shared[1]
