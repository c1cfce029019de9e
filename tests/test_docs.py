"""The examples in the docs run as written, page by page, in a copy of the example data."""

import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest

import phylocrf
from phylocrf.features.base import REGISTRY
from tests.helpers import EXAMPLE, ROOT

BLOCK = re.compile(r"^```(sh|python|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [page for page in sorted(ROOT.glob("docs/*.md")) if BLOCK.search(page.read_text())]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples_run(page, tmp_path):
    for folder in ("alignments", "genomes", "trees"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    code = {"sh": f'phylocrf() {{ "{sys.executable}" -m phylocrf "$@"; }}\n', "python": ""}
    for language, text in BLOCK.findall(page.read_text()):
        if language == "toml":
            recipe = phylocrf.Recipe.from_dict(tomllib.loads(text)).with_training(epochs=1)
            genes = ROOT / "alignments/chr_7.genes.gff.gz"
            phylocrf.train(**EXAMPLE, annotation=genes, regions="chr_7:1-500000", recipe=recipe)
        else:
            code[language] += text
    (tmp_path / "examples.py").write_text(code["python"])
    for command in (["bash", "-ec", code["sh"]], [sys.executable, "examples.py"]):
        environment = os.environ | {"PYTHONPATH": str(ROOT)}
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr


def test_every_public_name_feature_and_recipe_is_documented():
    text = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    features = [
        name
        for name, kind in REGISTRY.items()
        if kind.__module__.startswith("phylocrf") and name.islower()
    ]
    assert [
        name
        for name in (*phylocrf.__all__, *features, *phylocrf.bundled_recipes())
        if name not in text
    ] == []
