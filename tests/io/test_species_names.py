"""With no tree, species are told from the header or the rows, or the file is refused."""

import pytest

import phylocrf
from phylocrf import InputError
from phylocrf.data.alphabet import decode
from phylocrf.io.maf.text import header_tree
from tests.helpers import maf_text, write
from tests.io.test_pairwise import pipe


def blocks_of(*blocks):
    """MAF text with a block for each string of row names. Each block starts 4 bases further on."""
    return maf_text(
        [[name, 4 * number, 4, "+", 999, "ACGT"] for name in names.split()]
        for number, names in enumerate(blocks)
    )


def found(path, **options):
    genome = phylocrf.open_alignment(path, **options)
    return " ".join(genome.species), " ".join(genome.lengths)


CASES = {
    "assembly accessions": (
        ["GCA_01.1.chr1 GCA_01.2.chr1 GCF_02.1.7"],
        ("GCA_01.1 GCA_01.2 GCF_02.1", "chr1"),
    ),
    "genus initials": (
        ["Z.tritici.1 Z.brevis.4 P.nodorum.x"],
        ("Z.tritici P.nodorum Z.brevis", "1"),
    ),
    "no sequence part": (["Z.tritici Z.brevis"], ("Z.tritici Z.brevis", "Z.tritici")),
    "whole genus names": (
        ["Zymo.tritici Zymo.brevis"],
        ("Zymo.tritici Zymo.brevis", "Zymo.tritici"),
    ),
    "strains": (["Sc.S288C.chrI Sc.Y55.chrI Sp.chrI"], ("Sc.S288C Sc.Y55 Sp", "chrI")),
    "strains of a dotted species": (
        ["Z.tritici.IPO323.chr1 Z.tritici.A26b.scaffold3"],
        ("Z.tritici.IPO323 Z.tritici.A26b", "chr1"),
    ),
    "strains with numbered sequences": (
        ["t.1 s.a1.1 s.b2.1", "t.1 s.a1.2 s.b2.2"],
        ("t s.a1 s.b2", "1"),
    ),
    "haplotypes and patches": (
        ["GRCh38.p14.chr1 HG002.1.JAHKSE010000016.1 HG002.2.JAHKSD010000001.1"],
        ("GRCh38.p14 HG002.1 HG002.2", "chr1"),
    ),
    "sequence accessions, with paralogs": (
        ["t.NC_000001.11 a.CM047417.1 a.CM047418.1", "t.NC_000002.12 a.CM047417.1 a.CM047418.1"],
        ("t a", "NC_000001.11 NC_000002.12"),
    ),
    "dots in contigs": (
        ["t.2L a.S1.NODE_1_cov_9.52 a.S1.NODE_2_cov_1.5 b.scaffold_3.1-99 b.scaffold_4.1-50"],
        ("t a b", "2L"),
    ),
    "versions of unknown sequences": (
        ["t.Sb01.1 a.x1.1", "t.Sb02.1 a.x2.1"],
        ("t a", "Sb01.1 Sb02.1"),
    ),
}


@pytest.mark.parametrize(("blocks", "expected"), CASES.values(), ids=CASES)
def test_species_come_from_the_rows(tmp_path, blocks, expected):
    text = blocks_of(*blocks)
    path = write(tmp_path, "a.maf", text)
    assert found(path) == expected
    assert found(path, target=expected[0].split()[0]) == expected
    assert found(pipe(tmp_path, "pipe", text)) == expected


def test_species_of_pairwise_files_come_from_the_rows(tmp_path):
    paths = [write(tmp_path, name, blocks_of(f"t.1 Zymo.{name}.1")) for name in ("bre", "ard")]
    assert found(paths) == ("t Zymo.ard Zymo.bre", "1")


def test_ambiguous_names_need_a_tree(tmp_path):
    text = blocks_of("t.1 s.a1.1 s.b2.1")
    path = write(tmp_path, "a.maf", text)
    with pytest.raises(InputError, match=r"a\.maf: .* s\.a1, s\.b2 are species or sequences.*tree"):
        found(path)
    assert found(path, tree=phylocrf.parse_tree("(t,s.a1,s.b2);")) == ("t s.a1 s.b2", "1")
    assert found(path, tree=phylocrf.parse_tree("(t,s);")) == ("t s", "1")
    assert found(path, rename={"s.a1": "a", "s.b2": "b"}) == ("t a b", "1")
    assert found(write(tmp_path, "b.maf", "# hal (t,(s.a1,s.b2)x)y;\n" + text))[0] == "t s.a1 s.b2"


def test_a_target_that_is_several_species_is_refused(tmp_path):
    path = write(tmp_path, "a.maf", blocks_of("Z.tritici.chr1 Z.brevis.scaffold7"))
    with pytest.raises(InputError, match=r"target Z; .* Z\.brevis, Z\.tritici"):
        found(path, target="Z")


def test_ancestors_are_left_out_and_counted(tmp_path):
    text = "# hal (t:1,(a:1,b:1)ab:1)Anc0;\n" + blocks_of("t.c ab.c a.c b.c ancestral_sequences.A1")
    genome = phylocrf.open_alignment(write(tmp_path, "a.maf", text))
    assert genome.species == ("t", "a", "b")
    assert "ancestors, so ignored: ab, ancestral_sequences (2 rows)" in str(genome.alignment.tally)


@pytest.mark.parametrize(
    "names", [["sp.1", "sp.2"], ["NC_045512.2", "MN908947.3"], ["E.coli", "E.fergusonii"]]
)
def test_each_record_of_aligned_fasta_is_a_species(tmp_path, names):
    path = write(tmp_path, "a.fa", "".join(f">{name}\nACGT\n" for name in names))
    assert phylocrf.open_alignment(path).species == tuple(names)


def test_only_a_tree_of_the_species_is_the_headers(tmp_path):
    block = blocks_of("t.1 a.2")
    for comment, expected in (
        ("# hal (t:1,a:1)Anc0;\n", "(t:1,a:1)Anc0;"),
        ("# tree: (t:1,a:1);\n", "(t:1,a:1);"),
        ("# tree: (Tsap_1_1_4[+]:1,Amus_2_1_4[-]:1)Aseq_1[+]:0;\n", None),
        ("# tree: (t.1:1,a.2:1);\n" + block + "# tree: (t.1:2,a.2:1);\n", None),
        ("# tree: ((t,a);\n", None),
    ):
        assert header_tree(write(tmp_path, "a.maf", comment + block)) == expected


def test_names_that_change_places_are_renamed_once(tmp_path):
    path = write(tmp_path, "a.fa", ">t\nAAAA\n>a\nCCCC\n>b\nGGGG\n")
    window = phylocrf.open_alignment(path, rename={"a": "b", "b": "a"})["t", :]
    rows = dict(zip(window.species, map(decode, window.bases), strict=True))
    assert rows == {"t": "AAAA", "b": "CCCC", "a": "GGGG"}
