"""Regions, windows and genomes: their look-ups, and what they do with nonsense."""

import contextlib
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import phylocrf
from phylocrf import InputError, Region, Window
from phylocrf.data.alphabet import decode
from phylocrf.data.intervals import Intervals
from phylocrf.io import genome as genome_module
from phylocrf.io.regions import read_regions
from phylocrf.io.soft_mask import CaseCount
from tests.helpers import maf_text, write
from tests.io.test_maf import SMALL

SCALARS = st.sampled_from(
    [None, True, -1, 0, 3, 2**70, 1.5, float("nan"), "", "chr", "t", "\0", b"chr", object(), {}]
)
ARRAYS = st.sampled_from(
    [
        np.zeros(4, bool),
        np.zeros((2, 4), np.uint8),
        np.zeros((4, 2), np.uint8),
        np.full((2, 4), 200, np.uint8),
        np.full((2, 4), -1, np.int8),
        np.full((2, 4), 256),
        np.zeros((2, 4)),
        np.zeros((2, 2, 4), int),
        np.array(3),
    ]
)
NONSENSE = st.one_of(
    SCALARS,
    ARRAYS,
    st.lists(SCALARS, max_size=3),
    st.builds(slice, SCALARS, SCALARS, SCALARS),
    st.builds(Region, SCALARS, SCALARS, SCALARS),
    st.lists(st.builds(Region, st.just("chr"), SCALARS, SCALARS), max_size=2),
    st.dictionaries(st.sampled_from(["t", "chr", 3]), SCALARS, max_size=2),
)
FIELDS = {
    "species": ("t", "a"),
    "bases": np.zeros((2, 4), np.uint8),
    "insertions": np.zeros((2, 4), np.uint8),
    "masked": np.zeros(4, bool),
    "evidence": {},
}


@pytest.fixture(scope="module")
def maf(tmp_path_factory):
    return write(tmp_path_factory.mktemp("genome"), "a.maf", SMALL)


@pytest.fixture(scope="module")
def genome(maf):
    return phylocrf.open_alignment(maf)


def assert_sound(window):
    assert window.bases.dtype == window.insertions.dtype == np.uint8
    assert window.bases.shape == window.insertions.shape == (len(window.species), len(window))
    assert (window.masked.dtype, window.masked.shape) == (bool, (len(window),))
    assert window.bases.max(initial=0) <= 6
    assert window.insertions.max(initial=0) <= 31
    assert len(window.reverse_complement()) == len(window)


WINDOW_CALLS = {
    **{name: lambda _, value, name=name: Window(**FIELDS | {name: value}) for name in FIELDS},
    "from_text": lambda _, value: Window.from_text(value),
    "blank species": lambda _, value: Window.blank(value, 3),
    "blank length": lambda _, value: Window.blank(["t"], value),
    "slice": lambda _, value: Window(**FIELDS)[value],
    "key": lambda genome, value: genome[value],
    "name": lambda genome, value: genome[value, :],
    "span": lambda genome, value: genome["chr", value],
    "window": lambda genome, value: genome.window(value),
    "joined_window": lambda genome, value: genome.joined_window(value),
}
OTHER_CALLS = {
    "target": lambda genome, value: genome.target(value),
    "known_parts": lambda genome, value: genome.known_parts(value),
    "read_regions": lambda _, value: read_regions(value),
    "contains": lambda _, value: Region("chr", 1, 9).contains(value),
    "clip": lambda _, value: Region("chr", 1, 9).clip(value, value),
    "widened": lambda _, value: Region("chr", 1, 9).widened(value),
    "tiles": lambda _, value: Region("chr", 1, 9).tiles(value),
}


@pytest.mark.parametrize("call", WINDOW_CALLS)
@settings(max_examples=150)
@given(value=NONSENSE)
def test_nonsense_gives_a_sound_window_or_a_refusal(genome, call, value):
    with contextlib.suppress(InputError):
        assert_sound(WINDOW_CALLS[call](genome, value))


@pytest.mark.parametrize("call", OTHER_CALLS)
@settings(max_examples=150)
@given(value=NONSENSE)
def test_nonsense_raises_no_other_error(genome, call, value):
    with contextlib.suppress(InputError):
        OTHER_CALLS[call](genome, value)


@pytest.mark.parametrize("name", ["alignment", "target", "tree", "genome", "rename", "threads"])
@settings(max_examples=100)
@given(value=NONSENSE)
def test_nonsense_is_not_opened(maf, name, value):
    with contextlib.suppress(InputError):
        opened = phylocrf.open_alignment(**{"alignment": maf, name: value})
        assert decode(opened["chr", 2:6].target) == "ACGT"


@given(value=NONSENSE.filter(lambda value: not (isinstance(value, str) and value.isalpha())))
def test_nonsense_is_no_place_for_a_store(maf, value):
    with pytest.raises(InputError):
        phylocrf.pack(maf, value)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda genome: genome["chr", ::2], "no step"),
        (lambda genome: genome["chr", 0:9][::-1], "no step"),
        (lambda genome: genome.window(Region("chr", 9, 3)), "at least 9"),
        (lambda genome: genome.window(Region("chr", -2, 3)), "at least 0"),
        (lambda genome: genome.window(Region("other")), "no sequence other"),
        (lambda genome: read_regions([Region("chr", 0.5, 3)]), "whole number"),
        (lambda genome: Region("chr").tiles(10), "without its end"),
        (lambda genome: Window.from_text({"t": "ACG", "a": "AC"}), "t has 3, a has 2"),
        (lambda genome: Window.from_text({"t": "AC1"}), "'1', which is no base"),
    ],
)
def test_mistakes_are_named(genome, call, message):
    with pytest.raises(InputError, match=message):
        call(genome)


def test_lists_and_wide_integers_make_a_window():
    window = Window(["t", "a"], [[0, 1], [5, 3]], np.zeros((2, 2), int), [True, False])
    assert_sound(window)
    assert list(map(decode, window.bases)) == ["AC", "-T"]


def test_one_region_is_a_list_of_one():
    assert read_regions(Region("c", np.int32(2), 9)) == read_regions("c:3-9") == [("c", 2, 9)]


def test_reprs_are_one_line(genome):
    assert repr(genome) == "<Genome: t, 20 bases of chr; informants: a, b>"
    assert repr(genome["chr", :]) == "<Window: 20 positions of t, a, b>"
    assert repr([Region("c"), Region("c", 1, 5)]) == "[Region('c'), Region('c', 1, 5)]"


@pytest.mark.parametrize("seed", range(5))
def test_intervals_equal_a_search_of_all(seed):
    chance = random.Random(seed)

    def draw():
        start = chance.randrange(5000)
        return Region(chance.choice("ab"), start, start + int(2 ** chance.uniform(-1, 12)))

    regions = [draw() for _ in range(200)]
    index = Intervals((region, region) for region in regions)
    for query in (draw() for _ in range(100)):
        assert index.overlapping(query) == [
            region
            for region in sorted(regions)
            if region.sequence == query.sequence
            and region.start < query.end
            and region.end > query.start
        ]


def count_calls(monkeypatch, owner, name):
    calls = []
    function = getattr(owner, name)

    def counted(*arguments):
        calls.append(arguments)
        return function(*arguments)

    monkeypatch.setattr(owner, name, counted)
    return calls


def test_work_is_linear_in_the_holes(tmp_path, monkeypatch):
    starts = range(0, 10**8, 10**6)
    blocks = [[["t.c", start, 4, "+", 10**8, "ACGT"]] for start in starts]
    genome = phylocrf.open_alignment(write(tmp_path, "a.maf", maf_text(blocks)))
    clips = count_calls(monkeypatch, Region, "clip")
    parts = genome.known_parts([Region("c", start + 1, start + 99) for start in starts])
    assert parts == [Region("c", start + 1, start + 4) for start in starts]
    assert len(clips) <= 2 * len(starts)


def test_work_is_linear_in_the_sequences(tmp_path, monkeypatch):
    fasta = write(tmp_path, "g.fa", "".join(f">c{number}\nACGT\n" for number in range(100)))
    sort_keys = count_calls(monkeypatch, genome_module, "_natural_order")
    genome = phylocrf.open_alignment(None, target="t", genome=fasta)
    assert {decode(genome.target(part)) for part in genome.known_parts()} == {"ACGT"}
    assert len(sort_keys) <= 200


def test_case_counts_equal_those_of_the_letters(tmp_path):
    text = "".join(random.Random(0).choices("ACGTUNRacgtunr", k=1001))
    expected = CaseCount(lower=sum(map(text.count, "acgtu")), upper=sum(map(text.count, "ACGTU")))
    path = write(tmp_path, "g.fa", f">t\n{text}\n")
    genome = phylocrf.open_alignment(path, genome=write(tmp_path, "t.fa", f">t\n{text}\n"))
    assert genome.fasta.cases == genome.alignment.tally.cases == expected
