"""Each parser, with valid files to start from. The property tests and the fuzzer share them."""

import zipfile

import phylocrf
from phylocrf.io.evidence import read_evidence
from phylocrf.io.fasta import Fasta
from phylocrf.io.names import Names
from phylocrf.io.regions import read_regions
from tests.helpers import ROOT
from tests.io import evidence_forms, test_annotation, test_maf

MODEL = ROOT / "tests/stored/version1.model"
MOD = """ALPHABET: A C G T
ORDER: 0
SUBST_MOD: REV
NRATECATS: 2
ALPHA: 1.5
BACKGROUND: 0.25 0.25 0.25 0.25
RATE_MAT:
  -1 0.25 0.5 0.25
  0.25 -1 0.25 0.5
  0.5 0.25 -1 0.25
  0.25 0.5 0.25 -1
TREE: ((a:0.1,b:0.2):0.1,c:0.3);
"""


def read_alignment(path):
    genome = phylocrf.open_alignment(path)
    return [
        genome.window(part.clip(part.start, part.start + 10_000)) for part in genome.known_parts()
    ]


def read_mod(path):
    model = phylocrf.TreeModel.load(path)
    return model.log_likelihoods(phylocrf.Window.from_text(dict.fromkeys(model.tree.leaves, "AC")))


def read_model_header(path):
    """A zip's checksums stop random damage early, so the header is damaged inside a sound zip."""
    with (
        zipfile.ZipFile(MODEL) as old,
        zipfile.ZipFile(rebuilt := path.with_suffix(".model"), "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, path.read_bytes() if name == "header.json" else old.read(name))
    return phylocrf.load_model(rebuilt)


_TEXTS = {
    "maf": (read_alignment, [test_maf.SMALL, ">t\nAC-GT\n>a\nACC-T\n"]),
    "annotation": (phylocrf.read_annotation, test_annotation.FORMS.values()),
    "evidence": (
        lambda path: read_evidence(path, {"c": 1000}),
        [form.written() for form in evidence_forms.FORMS.values()],
    ),
    "tree": (
        phylocrf.read_tree,
        ["((a:1,'b c':2e-1)x:3[c],d);", "#NEXUS\nbegin trees; tree t = (a,b); end;"],
    ),
    "mod": (read_mod, [MOD]),
    "fasta": (Fasta, [">a b\nACGTN\nacgt\n>c\nRY\n"]),
    "regions": (read_regions, ["track x\nc\t1\t9\tname\n"]),
    "names": (Names.load, ["a\tb\nc d\n"]),
    "model": (read_model_header, [zipfile.ZipFile(MODEL).read("header.json").decode()]),
    "recipe": (
        phylocrf.Recipe.load,
        [path.read_text() for path in phylocrf.bundled_recipes().values()],
    ),
}
READERS = {kind: reader for kind, (reader, _) in _TEXTS.items()}
SAMPLES = {kind: [text.encode() for text in texts] for kind, (_, texts) in _TEXTS.items()}
