import numpy as np
import pytest

import phylocrf
from phylocrf.data.alphabet import decode
from phylocrf.io.regions import read_bed
from tests.helpers import EXAMPLE, write

RECIPE = phylocrf.Recipe.load("labels").with_training(epochs=1, least_steps=10, batch=1)


def painted(intervals, length):
    labels = np.full(length, "", "U10")
    for (_, start, end), label, *_ in intervals:
        labels[start:end] = label
    return labels


@pytest.mark.parametrize(
    ("decoder", "objective"),
    [
        ("chain", "likelihood"),
        ("chain", "margin"),
        ("chain", "label-accuracy"),
        ("gcrf", "likelihood"),
    ],
)
def test_islands_are_learnt_and_found(tmp_path, decoder, objective):
    random = np.random.default_rng(0)
    odds = {"": [0.25] * 4, "gc": [0.1, 0.4, 0.4, 0.1], "at": [0.4, 0.1, 0.1, 0.4]}
    names = ["", "gc", "", "at"] * 15
    text = "".join(decode(random.choice(4, 300, p=odds[name])) for name in names)
    bed = "".join(
        f"s\t{300 * n}\t{300 * n + 300}\t{name}\n" for n, name in enumerate(names) if name
    )
    genome, labels = write(tmp_path, "g.fa", f">s\n{text}"), write(tmp_path, "l.bed", bed)
    recipe = RECIPE.with_decoder(decoder).with_feature("lengths") if decoder == "gcrf" else RECIPE
    phylocrf.train(
        genome=genome, labels=labels, regions="s:1-12000", recipe=recipe, objective=objective
    ).save(tmp_path / "m")
    phylocrf.predict(tmp_path / "m", genome=genome).write(tmp_path / "found.bed")
    found, truth = (painted(read_bed(path), len(text)) for path in (tmp_path / "found.bed", labels))
    assert np.mean((found == truth)[12_000:]) > 0.9


def test_conserved_elements_are_learnt_from_columns_and_simulated(tmp_path):
    with (tmp_path / "slow.bed").open("w") as stream:
        elements = phylocrf.conservation(
            **EXAMPLE, expected_length=300, regions="chr_7:420000-520000"
        ).elements()
        stream.writelines(f"{name}\t{start}\t{end}\n" for (name, start, end), _, _ in elements)
    model = phylocrf.train(
        **EXAMPLE, labels=tmp_path / "slow.bed", regions="chr_7:420000-520000", recipe=RECIPE
    )
    made = phylocrf.simulate(model, tmp_path / "simulated", length=300_000)
    found = phylocrf.predict(model, alignment=made.alignment)
    predicted = painted(found, 300_000) != ""
    conserved = painted(read_bed(made.truth[made.target]), 300_000) != ""
    assert 0.02 < conserved.mean() < 0.4
    assert predicted[conserved].mean() > 0.7
    assert conserved[predicted].mean() > 0.7
