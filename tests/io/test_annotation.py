import pytest

from phylocrf import InputError, Region, Transcript, parse_tree, read_annotation, read_tree
from phylocrf.io.gff import write_gff3, write_gtf
from phylocrf.io.newick import format_tree
from phylocrf.io.regions import read_regions
from tests.helpers import structures, write


def rows(*lines):
    return "".join("\t".join(line.split(" ", 8)) + "\n" for line in lines)


FORMS = {
    "gff3": rows(
        "c . CDS 301 400 . - 0 ID=x;Parent=t",
        "c . CDS 101 200 . - 2 ID=x;Parent=t",
        "c . mRNA 51 450 . - . ID=t;Parent=g",
    )
    + "##FASTA\n>c\nACGT\n",
    "gtf": rows(
        'c . CDS 104 200 . - 2 gene_id "g"; transcript_id "t";',
        'c . stop_codon 101 103 . - 0 gene_id "g"; transcript_id "t";',
        'c . CDS 301 400 . - 0 gene_id "g"; transcript_id "t";',
        'c . exon 1 50 . - . gene_id "g"; transcript_id "noncoding";',
    ),
    "jgi": rows(
        'c JGI CDS 101 200 . - 2 name "t"; proteinId 1',
        'c JGI CDS 301 400 . - 0 name "t"; proteinId 1',
        'c JGI stop_codon 101 103 . - 0 name "t"',
    ),
    "bare": rows("c A gene 101 400 1 - . g", "c A CDS 101 200 . - 2 t", "c A CDS 301 400 . - 0 t"),
    "blanks": "c . CDS 101 200 . - 2 Parent=t\nc . CDS 301 400 . - 0 Parent=t",
    "genepred": (
        "t\tc\t-\t50\t450\t100\t400\t2\t50,300,\t200,450,\nn\tc\t-\t0\t9\t9\t9\t1\t0,\t9,\n"
    ),
    "refflat": "G\tt\tc\t-\t50\t450\t100\t400\t2\t50,300,\t200,450,\n",
    "with bin": "585\tt\tc\t-\t50\t450\t100\t400\t2\t50,300,\t200,450,\t0\tG\tcmpl\tcmpl\t1,0,\n",
    "bed12": "track name=x\nc\t50\t450\tt\t0\t-\t100\t400\t0\t2\t150,150,\t0,250,\n",
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "save", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n")], ids=["plain", "windows"]
)
def test_every_form_gives_the_same_transcript(tmp_path, form, save):
    found = read_annotation(write(tmp_path, "genes", save(FORMS[form])))
    assert (structures(found), found[0].name) == ([("c", "-", ((100, 200), (300, 400)))], "t")


def test_several_parents_escapes_and_pseudogenes(tmp_path):
    text = rows(
        "c . CDS 1 9 . + 0 Parent=a%3Bb,d",
        "c . mRNA 1 9 . + . ID=d;Parent=p",
        "c . pseudogene 1 9 . + . ID=p",
    )
    found = read_annotation(write(tmp_path, "genes", text))
    assert [(t.name, t.gene, t.pseudo) for t in found] == [("a;b", "a;b", False), ("d", "p", True)]


@pytest.mark.parametrize(
    "line",
    ["c . CDS 9 1 . + 0 ID=a", "c . CDS 1 9.5 . + 0 ID=a", "c . CDS 1 9 . . 0 ID=a", "c . CDS 1"],
)
def test_a_bad_row_is_refused_with_its_line(tmp_path, line):
    with pytest.raises(InputError, match="genes, line 2"):
        read_annotation(write(tmp_path, "genes", "# comment\n" + rows(line)))


@pytest.mark.parametrize("writer", [lambda genes, stream: write_gff3(genes, stream, {}), write_gtf])
def test_awkward_names_stay_text(tmp_path, writer):
    gene = Transcript("=a;b<c%d", "-", ((0, 7), (50, 60)), name='=x;y="z",%41', gene="g=1", phase=2)
    with (tmp_path / "out").open("w") as stream:
        writer([gene], stream)
    (found,) = read_annotation(tmp_path / "out")
    assert found == gene


@pytest.mark.parametrize(
    "text",
    [
        "(('a_1':1e-1,B:0.2)95:0.3,b);",
        "\ufeff[&R] (\r\n (a_1:0.1[&&NHX:S=x],\n\n (B:0.15):0.05)inner:0.3,\n b)",
        "#NEXUS\nbegin trees;\ntranslate 1 a_1, 2 B, 3 b;\ntree t = ((1:0.1,2:0.2):0.3,3);\nend;",
        "ORDER: 0\nTREE: ((a_1:0.1,B:0.2):0.3,b);\n",
    ],
)
def test_forms_of_a_tree(tmp_path, text):
    tree = read_tree(write(tmp_path, "tree", text)).keep(["a_1", "B", "b"])
    assert format_tree(tree).replace("95", "").replace("inner", "") == "((a_1:0.1,B:0.2):0.3,b);"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(a,a);", "repeated"),
        ("((a,b);", "not a Newick"),
        ("(a,);", "no name"),
        ("(" * 30_000, "limit"),
    ],
)
def test_bad_trees(text, message):
    with pytest.raises(InputError, match=message):
        parse_tree(text)


def test_regions(tmp_path):
    expected = [Region("a"), Region("b", 999, 5000), Region("c")]
    assert (
        read_regions("a,b:1,000-5000,c")
        == read_regions(["c", "a", "b:1000-3000", "b:2000-5000"])
        == expected
    )
    assert read_regions(write(tmp_path, "r.bed", "track x\nb\t999\t5000\tname\n")) == expected[1:2]
    with pytest.raises(InputError, match="start at 1"):
        read_regions("a:0-5")


@pytest.mark.parametrize(
    "text",
    [
        "c\t.\texon\t11\t20\t.\t-\t.\tParent=t\nc\t.\texon\t41\t90\t.\t-\t.\tParent=t\n"
        "c\t.\tCDS\t51\t80\t.\t-\t0\tParent=t\n",
        "c\t.\tthree_prime_UTR\t11\t20\t.\t-\t.\tParent=t\n"
        "c\t.\t3'-UTR\t41\t50\t.\t-\t.\tParent=t\n"
        "c\t.\tCDS\t51\t80\t.\t-\t0\tParent=t\nc\t.\tfive_prime_UTR\t81\t90\t.\t-\t.\tParent=t\n",
        'c\t.\tUTR\t11\t20\t.\t-\t.\ttranscript_id "t";\n'
        'c\t.\texon\t41\t90\t.\t-\t.\ttranscript_id "t";\n'
        'c\t.\tCDS\t54\t80\t.\t-\t0\ttranscript_id "t";\n'
        'c\t.\tstop_codon\t51\t53\t.\t-\t0\ttranscript_id "t";\n',
        "t\tc\t-\t10\t90\t50\t80\t2\t10,40,\t20,90,\n",
        "t\tc\t-\t10\t90\t50\t80\t3\t10,35,40,\t20,30,90,\n",
        "c\t10\t90\tt\t0\t-\t50\t80\t0\t2\t10,50\t0,30\n",
    ],
    ids=["exon rows", "UTR rows", "GTF", "genePred", "an exon that ends before it starts", "BED12"],
)
def test_utrs_are_read(text, tmp_path):
    (tmp_path / "genes").write_text(text)
    (transcript,) = read_annotation(tmp_path / "genes")
    assert transcript.three_prime_utr == ((10, 20), (40, 50))
    assert transcript.five_prime_utr == ((80, 90),)
