"""The verbs answer nonsense with InputError, whichever argument it is given as."""

import inspect

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import phylocrf
from phylocrf import InputError
from tests.helpers import EXAMPLE, TEST_GENES

# No argument of any verb can be one of these.
NONSENSE = st.one_of(
    st.sampled_from([object(), float("nan"), -3, 2.5j, b"bytes", print, "no\0such thing"]),
    st.sampled_from([[object()], {3: 4}, [[1, 2]], np.ones((2, 2)), {"name": 7}]),
    st.floats(max_value=-0.5),
    st.integers(max_value=-1),
)


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    """Sound arguments for each verb."""
    folder = tmp_path_factory.mktemp("arguments")
    fasta = folder / "genome.fa"
    fasta.write_text(f">s\n{'ACGT' * 50}\n")
    model = phylocrf.load_model("zymoseptoria")
    applied = {"model": model, "genome": fasta}
    return {
        phylocrf.predict: applied,
        phylocrf.score: applied,
        phylocrf.plot: applied | {"regions": "s"},
        phylocrf.predict_all: {"model": model, "alignment": EXAMPLE["alignment"]},
        phylocrf.simulate: {"model": model, "folder": folder / "made", "length": 100},
        phylocrf.train: {"genome": fasta, "annotation": TEST_GENES},
        phylocrf.annotate: {"genome": fasta},
        phylocrf.experiment: {"folder": folder / "study", "genome": fasta, "annotation": []},
        phylocrf.load_model: {"source": model},
        phylocrf.write_scores: {"scores": [], "path": folder / "scores.tsv"},
        phylocrf.Prediction([], {}).write: {"path": folder / "genes.gff3"},
        phylocrf.Segmentation().write: {"path": folder / "segments.bed"},
        model.save: {"path": folder / "model"},
    }


@settings(max_examples=600)
@given(st.data(), NONSENSE)
def test_nonsense_is_refused(calls, data, nonsense):
    call = data.draw(st.sampled_from(list(calls)))
    name = data.draw(st.sampled_from(list(inspect.signature(call).parameters)))
    if name == "command" and isinstance(nonsense, str):
        return
    with pytest.raises(InputError):
        call(**calls[call] | {name: nonsense})


@pytest.mark.parametrize(
    ("verb", "arguments", "message"),
    [
        ("predict", {"decoder": "banana"}, "decoder must be one of gcrf, chain"),
        ("predict", {"window": 0}, "window must be"),
        ("predict", {"stream": "yes"}, "stream must be True or False"),
        ("predict", {"threads": 0}, "threads must be"),
        ("train", {"objective": "banana"}, "objective must be one of"),
        ("train", {"seed": -1}, "seed must be"),
        ("train", {"genetic_code": 0}, "genetic.code"),
        ("annotate", {"seed": 0.5}, "seed must be"),
        ("annotate", {"evidence": ["hints.gff"]}, "evidence must be a mapping"),
        ("experiment", {"folds": 1}, "folds must be"),
        ("experiment", {"learning_curve": [0]}, "each number of genes must be"),
        ("experiment", {"recipe": []}, "at least one recipe"),
        ("simulate", {"indels": 2}, "indels must be"),
    ],
)
def test_the_message_names_the_argument(calls, verb, arguments, message):
    call = getattr(phylocrf, verb)
    with pytest.raises(InputError, match=message):
        call(**calls[call] | arguments)
