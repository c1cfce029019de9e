"""Whatever a caller passes, the answer is the right number or an InputError."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phylocrf import (
    Chain,
    ChainSyntax,
    InputError,
    Path,
    Potentials,
    SemiMarkov,
    Template,
    segment_decoder,
)

LENGTH = 8
SYNTAX = ChainSyntax.of("abc")
LABELS = list("aabbccaa")
ALLOWED = SYNTAX.allowed(LABELS)
INPUTS = np.random.default_rng(0).normal(size=(LENGTH, 2))
CHAIN = Chain(SYNTAX)
SEGMENTS = segment_decoder(SYNTAX, LENGTH)
DECODERS = pytest.mark.parametrize("decoder", [CHAIN, SEGMENTS], ids=["chain", "segments"])


def scores(length=LENGTH, **changes):
    random = np.random.default_rng(0)
    parts = {
        "content": random.normal(size=(3, length)),
        "transition": random.normal(size=9),
        "duration": np.zeros((3, 1)),
    }
    return Potentials(**parts | changes)


def on_chain():
    return CHAIN.infer(scores())


def on_segments():
    return SEGMENTS.infer(scores())


def all_answers(decoder, potentials):
    inference = decoder.infer(potentials)
    inference.sample(np.random.default_rng(0))
    decoder.best_counts(potentials)
    np.testing.assert_allclose(inference.marginals.content.sum(axis=0), 1, atol=1e-4)
    return inference.log_partition, inference.best_path.score


def with_parts(decoder):
    return lambda **parts: all_answers(decoder, Potentials(**parts))


def decode_segments(**options):
    decoder = segment_decoder(**options)
    return all_answers(decoder, scores(duration=np.zeros((3, 4)), segment=np.ones(1)))


def decode_hmm(**options):
    return all_answers(*Chain.from_hmm(**options))


def use_template(key, inputs, **options):
    template = Template(**options)
    return template[key], template.infer(inputs).log_partition


def fit_template(inputs, labels, prior):
    return Template(SYNTAX, "uv").fit([(inputs, labels)], prior=prior).values


def fields(value):
    return {name: getattr(value, name) for name in value.__dataclass_fields__}


# Each public call, with arguments that it accepts.
CALLS = {
    "syntax": (
        lambda **parts: all_answers(Chain(ChainSyntax(**parts)), scores()),
        fields(SYNTAX),
    ),
    "of": (
        lambda **rules: ChainSyntax.of(**rules).transitions,
        {"labels": "abc", "predecessors": {"c": "bc"}, "first": "a", "last": "bc"},
    ),
    "with_memory": (lambda order: len(SYNTAX.with_memory(order)), {"order": 2}),
    "product": (lambda other: len(SYNTAX * other), {"other": SYNTAX}),
    "allowed": (SYNTAX.allowed, {"labeling": LABELS}),
    "chain": (
        lambda **parts: all_answers(Chain(**parts), scores(boundary=np.ones(1))),
        {"syntax": SYNTAX, "sites": [[2, 4]], "allowed": ALLOWED, "initial": np.ones(3)},
    ),
    "with_pairs": (
        lambda **options: Chain.with_pairs(**options).sites,
        {"syntax": SYNTAX, "length": 4},
    ),
    "from_hmm": (
        decode_hmm,
        {"start": [0.5, 0.5], "transitions": np.eye(2), "log_emissions": np.zeros((2, 5))},
    ),
    "chain potentials": (with_parts(CHAIN), fields(scores())),
    "chain infer": (CHAIN.log_partition, {"potentials": scores()}),
    "chain given": (
        lambda allowed: all_answers(CHAIN.given(ALLOWED).given(allowed), scores()),
        {"allowed": ALLOWED},
    ),
    "chain probability": (lambda labeling: on_chain().probability(labeling), {"labeling": LABELS}),
    "stretch": (
        lambda **stretch: on_chain().stretch_probability(**stretch),
        {"start": 2, "labels": "bc"},
    ),
    "chain sample": (
        lambda random: on_chain().sample(random),
        {"random": np.random.default_rng(0)},
    ),
    "segment_decoder": (
        decode_segments,
        {"syntax": SYNTAX, "length": LENGTH, "shortest": 2, "bound": 4, "listed": [(1, 2, 5)]},
    ),
    "segment potentials": (with_parts(SEGMENTS), fields(scores())),
    "segment infer": (SEGMENTS.log_partition, {"potentials": scores()}),
    "semi-Markov": (
        lambda lattice: all_answers(SemiMarkov(lattice), scores()),
        {"lattice": SEGMENTS.lattice},
    ),
    "lattice": (
        lambda **parts: all_answers(SemiMarkov(replace(SEGMENTS.lattice, **parts)), scores()),
        fields(SEGMENTS.lattice),
    ),
    "only": (lambda path: SEGMENTS.lattice.only(path).position, {"path": [0, 3 * LENGTH]}),
    "segments' probability": (
        lambda allowed: on_segments().probability(allowed),
        {"allowed": ALLOWED},
    ),
    "segment_probability": (
        lambda **segment: on_segments().segment_probability(**segment),
        {"label": "b", "start": 2, "end": 5},
    ),
    "run_probability": (lambda stops: on_segments().run_probability(stops), {"stops": [[0], [7]]}),
    "shares": (lambda **ends: on_segments().shares(**ends), {"first": [0], "last": [7]}),
    "occupancy": (lambda label: on_segments().occupancy(label), {"label": 1}),
    "sharpened": (lambda factor: on_segments().sharpened(factor).log_partition, {"factor": 2}),
    "segment sample": (
        lambda random: on_segments().sample(random).score,
        {"random": np.random.default_rng(0)},
    ),
    "dot": (lambda other: scores().dot(other), {"other": scores()}),
    "path": (lambda **parts: len(Path(**parts).segments()), {"labels": [0, 1], "cuts": [0, 2, 5]}),
    "template": (
        use_template,
        {
            "syntax": SYNTAX,
            "features": "uv",
            "tied": [[("step", "a", "a"), ("step", "b", "b")]],
            "frozen": {("emit", "a", "u"): 1.0},
            "values": np.ones(15),
            "key": ("emit", "b", "v"),
            "inputs": INPUTS,
        },
    ),
    "fit": (fit_template, {"inputs": INPUTS, "labels": LABELS, "prior": 1.0}),
    "examples": (
        lambda examples: Template(SYNTAX, "uv").fit(examples).values,
        {"examples": [(INPUTS, LABELS)]},
    ),
}
ARGUMENTS = [(call, name) for call, (_, accepted) in CALLS.items() for name in accepted]

NEVER_RIGHT = [object(), np.nan, 1j, [[object()], []], np.zeros((2, 2, 2)), -(10**30)]
ATOMS = st.sampled_from(
    [*NEVER_RIGHT, None, True, "", "a", "zz", b"a", -1, 0, 1, 3, 2.5, 10**30, np.inf, -np.inf]
)
ARRAYS = st.builds(
    np.full,
    st.lists(st.sampled_from([0, 1, 2, 3, LENGTH, 9]), max_size=3),
    st.sampled_from([0, 1, -1, 0.5, True, "a", None, 10**9, 1e300, -1e300, np.nan, -np.inf]),
)
NONSENSE = st.recursive(
    ATOMS | ARRAYS,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.tuples(inner, inner, inner)
        | st.dictionaries(st.sampled_from(["a", 0, None, ("step", "a", "b")]), inner, max_size=2)
    ),
    max_leaves=4,
)


@pytest.mark.parametrize(("call", "name"), ARGUMENTS)
def test_each_argument_is_checked(call, name):
    function, accepted = CALLS[call]
    function(**accepted)
    for value in NEVER_RIGHT:
        with pytest.raises(InputError):
            function(**accepted | {name: value})


@settings(max_examples=1500)
@given(st.sampled_from(ARGUMENTS), NONSENSE)
def test_nonsense_gives_numbers_or_an_input_error(argument, value):
    call, name = argument
    function, accepted = CALLS[call]
    with suppress(InputError):
        assert not np.isnan(function(**accepted | {name: value})).any()


@settings(max_examples=300)
@given(st.integers(0, 10**6))
def test_a_damaged_lattice_is_refused_or_still_a_distribution(seed):
    random = np.random.default_rng(seed)
    lattice = segment_decoder(SYNTAX, LENGTH, bound=3, listed=[(1, 2, 5)]).lattice
    rules = lattice.syntax._asdict()
    arrays = {name: array for name, array in fields(lattice).items() if name != "syntax"}
    part = rules if random.random() < 0.6 else arrays
    name = random.choice(list(part))
    part[name] = part[name].copy()
    part[name].flat[random.integers(part[name].size)] = random.choice([-2, -1, 0, 1, 2, 7, 10**9])
    with suppress(InputError):
        damaged = replace(lattice, syntax=lattice.syntax._replace(**rules), **arrays)
        potentials = scores(duration=np.zeros((3, 3)), segment=np.ones(1))
        inference = SemiMarkov(damaged).infer(potentials)
        assert inference.best_path.score <= inference.log_partition + 1e-9
        assert inference.marginals.content.sum(axis=0).max() < 1 + 1e-9


@DECODERS
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("mask", [-np.inf, -1e4, -1e7, -1e9, -1e20, -1e30, "lowest"])
def test_a_very_low_score_forbids(decoder, dtype, mask):
    plain = scores(content=scores().content.astype(dtype))
    allowed = np.random.default_rng(1).random((3, LENGTH)) < 0.7
    allowed[0] = True
    masked = replace(plain, content=plain.content.copy())
    masked.content[~allowed] = np.finfo(dtype).min if mask == "lowest" else mask
    right = CHAIN.given(allowed)
    for query in ("marginals", "best_counts"):
        total, counts = getattr(decoder, query)(masked)
        right_total, right_counts = getattr(right, query)(plain)
        assert total == pytest.approx(right_total, abs=1e-6)
        np.testing.assert_allclose(counts.content, right_counts.content, atol=1e-6)


def test_a_low_score_that_a_high_one_outweighs_does_not_forbid():
    potentials = scores()
    potentials.content[:, 2] = [-5e3, -1e20, -4e3]
    potentials.content[1:, 5] = [-5e3, -np.inf]
    potentials.transition[[1, 4, 7]] += 6e3
    assert SEGMENTS.log_partition(potentials) == pytest.approx(
        CHAIN.log_partition(potentials), abs=1e-6
    )


@DECODERS
@pytest.mark.parametrize("mask", [-np.inf, -1e30])
def test_no_posteriors_come_of_masking_every_label(decoder, mask):
    potentials = scores()
    potentials.content[:, 3] = mask
    for query in (decoder.marginals, decoder.best_path):
        with pytest.raises(InputError):
            query(potentials)


@DECODERS
@pytest.mark.parametrize("part", ["content", "transition", "duration"])
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
@pytest.mark.parametrize("cell", [0, -1])
def test_nan_and_huge_scores_are_named(decoder, part, value, cell):
    potentials = scores()
    getattr(potentials, part).flat[cell] = value
    with pytest.raises(InputError, match=rf"{part}\["):
        decoder.log_partition(potentials)


@pytest.mark.parametrize("value", [-np.inf, -1e20])
def test_segments_refuse_a_label_that_cannot_go_on(value):
    potentials = scores()
    potentials.transition[4] = value
    with pytest.raises(InputError, match="transition to itself"):
        SEGMENTS.log_partition(potentials)


@DECODERS
@pytest.mark.parametrize(
    "changes",
    [
        {"content": np.zeros((LENGTH, 3))},
        {"content": np.zeros((4, LENGTH))},
        {"content": np.zeros((3, 0))},
        {"transition": np.zeros((3, 3))},
        {"transition": np.zeros(16)},
        {"boundary": np.zeros(2)},
        {"segment": np.zeros(2)},
    ],
)
def test_potentials_of_another_shape_are_refused(decoder, changes):
    with pytest.raises(InputError):
        decoder.infer(scores(**changes))


@DECODERS
def test_lists_integers_and_0_1_masks_mean_what_they_say(decoder):
    whole = (scores().content * 3).astype(int)
    _, expected = decoder.marginals(scores(content=whole.astype(float)))
    for content in (whole, whole.tolist(), whole.astype(">f8"), np.asfortranarray(whole)):
        _, found = decoder.marginals(scores(content=content))
        np.testing.assert_allclose(found.content, expected.content)
    clamped = decoder.given(ALLOWED).log_partition(scores())
    assert decoder.given(ALLOWED.astype(int)).log_partition(scores()) == clamped


@DECODERS
@pytest.mark.parametrize("length", [2, LENGTH + 1, 600])
def test_labels_must_cover_the_sequence(decoder, length):
    with pytest.raises(InputError):
        decoder.given(SYNTAX.allowed([None] * length)).log_partition(scores())


def test_a_segments_label_is_its_name_or_its_number():
    inference = on_segments()
    by_number = inference.segment_probability(1, 2, 5)
    assert inference.segment_probability("b", 2, 5) == by_number > 0
    by_name = segment_decoder(SYNTAX, LENGTH, listed=[("b", 2, 5)])
    assert by_name.infer(scores(segment=[0.0])).marginals.segment == pytest.approx([by_number])


@pytest.mark.parametrize(
    "call",
    [
        lambda: ChainSyntax.of("aba"),
        lambda: ChainSyntax.of(10**12),
        lambda: SYNTAX.with_memory(0),
        lambda: segment_decoder(SYNTAX, LENGTH, shortest=0),
        lambda: segment_decoder(SYNTAX, 0),
        lambda: segment_decoder(SYNTAX, LENGTH, listed=[(1, 5, 2)]),
        lambda: segment_decoder(ChainSyntax.of("abc", last=[]), LENGTH),
        lambda: on_segments().shares([10**8], [10**9]),
        lambda: on_segments().shares([-1], [3]),
        lambda: on_segments().segment_probability(3, 2, 5),
        lambda: on_segments().segment_probability(1, 2, LENGTH + 1),
        lambda: on_chain().stretch_probability(-1, "a"),
        lambda: on_chain().stretch_probability(LENGTH - 1, "ab"),
        lambda: Chain.from_hmm([0.5, 0.5], [[0.9, 0.5], [0.1, 0.5]], np.zeros((2, 3))),
        lambda: Chain.from_hmm(np.log([0.5, 0.5]), np.eye(2), np.zeros((2, 3))),
        lambda: Template(SYNTAX, "uv").infer(INPUTS.T),
        lambda: Template(SYNTAX, "uv").fit([(INPUTS, LABELS[1:])]),
        lambda: Template(ChainSyntax.of("abc", first="b"), "uv").fit([(INPUTS, LABELS)]),
        lambda: Template(SYNTAX, "uv").fit([]),
        lambda: Template(
            SYNTAX,
            "uv",
            tied=[[("step", "a", "a"), ("step", "b", "b")]],
            frozen={("step", "a", "a"): 1, ("step", "b", "b"): 2},
        ),
    ],
)
def test_near_misses_are_refused(call):
    with pytest.raises(InputError):
        call()


def test_a_sharpened_distribution_is_that_of_multiplied_scores():
    doubled = Potentials(*(2 * array for array in scores().arrays()))
    expected = SEGMENTS.infer(doubled).probability(ALLOWED)
    assert on_segments().sharpened(2).probability(ALLOWED) == pytest.approx(expected)


@pytest.mark.parametrize("syntax", [SYNTAX.with_memory(1), SYNTAX.with_memory(2) * SYNTAX])
def test_derived_syntaxes_know_their_classes_by_name(syntax):
    label, row = ("b", 1) if syntax.classes == 3 else (("b", "c"), 5)
    assert np.flatnonzero(syntax.allowed([label])).tolist() == [row]
