"""What every public name owes its users."""

import inspect
import re
import subprocess
import sys

import pytest

import phylocrf
from phylocrf.cli import cli
from tests.helpers import ROOT, write

PUBLIC = {name: getattr(phylocrf, name) for name in phylocrf.__all__}
FUNCTIONS = {name: value for name, value in PUBLIC.items() if inspect.isfunction(value)}


@pytest.mark.parametrize("name", PUBLIC)
def test_a_docstring_explains_each_parameter(name):
    value = PUBLIC[name]
    text = inspect.getdoc(value) or ""
    assert text
    is_bare_subclass = inspect.isclass(value) and not inspect.isfunction(value.__init__)
    if is_bare_subclass and not hasattr(value, "_fields"):
        return
    parameters = [each for each in inspect.signature(value).parameters if each[0] != "_"]
    assert [each for each in parameters if f":param {each}:" not in text] == []


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_functions_result_is_explained_and_its_type_exported(name):
    function = FUNCTIONS[name]
    result = str(inspect.signature(function).return_annotation)
    assert result == "None" or ":return:" in function.__doc__
    assert set(re.findall(r"phylocrf[\w.]*\.(\w+)", result)) <= set(PUBLIC)


def test_the_api_page_lists_every_name():
    page = (ROOT / "docs/api.md").read_text()
    assert [name for name in PUBLIC if not re.search(rf"`{name}\b", page)] == []


# What these options ask for is done by a method of the result, or by another function.
OF_RESULTS = {"output", "format", "proteins", "quiet", "save_model", "json", "errors", "elements"}
OF_RESULTS |= {"tracks", "orfs", "most_conserved", "as_evidence", "track_format"}
OF_RESULTS |= {"cds", "transcripts", "prefix"}


@pytest.mark.parametrize("command", sorted(set(cli.commands) - {"models", "recipes", "inspect"}))
def test_keywords_are_named_as_on_the_command_line(command):
    keywords = set(inspect.signature(PUBLIC[command.replace("-", "_")]).parameters)
    keywords |= OF_RESULTS | {"from"} | ({"annotation"} if command == "score" else set())
    for option in cli.commands[command].params:
        spellings = {flag.lstrip("-").replace("-", "_") for flag in option.opts}
        assert spellings & keywords, option.opts


def test_a_type_checker_knows_what_predict_returns(tmp_path):
    pytest.importorskip("mypy")
    lines = [
        "from typing import assert_type",
        "import phylocrf as p",
        "assert_type(p.predict('m', genome='g'), p.Prediction)",
        "assert_type(p.predict('m', genome='g')[1:], p.Prediction)",
        "assert_type(p.predict('m', genome='g', stream=True), p.GeneStream)",
        "assert_type(p.predict(p.train(labels='l', genome='g')), p.Segmentation)",
        "assert_type(p.predict(p.train(annotation='a', genome='g')), p.Prediction)",
    ]
    script = write(tmp_path, "script.py", "\n".join(lines))
    command = [sys.executable, "-m", "mypy", str(script)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
