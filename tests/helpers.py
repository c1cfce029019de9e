"""Inputs and checks that several test files share."""

from pathlib import Path

import numpy as np

import phylocrf
from phylocrf.data.window import SPACER, Window

ROOT = Path(__file__).parent.parent
TARGET = "Ztritici_IPO323"
TREE = ROOT / "trees/zymoseptoria.nwk"
EXAMPLE = {"alignment": ROOT / "alignments/chr_7.maf.gz", "tree": TREE, "target": TARGET}
TEST_ALIGNMENT = ROOT / "alignments/chr_10.maf.gz"
TEST_GENES = ROOT / "alignments/chr_10.genes.gff.gz"
QUICK = phylocrf.Recipe.load("default").with_training(epochs=1, least_steps=50, cross_fit_below=0)


def differences(function, array, cells=None, step=1e-6):
    """Symmetric differences of a function of no arguments, as `array` is changed in place."""
    slopes = np.zeros(array.shape)
    for cell in np.ndindex(array.shape) if cells is None else cells:
        held = array[cell]
        array[cell] = held + step
        above = function()
        array[cell] = held - step
        slopes[cell] = (above - function()) / (2 * step)
        array[cell] = held
    return slopes


def spaced(rows):
    """A window from rows of text, with spacers round it."""
    target, *informants = rows
    pad = {target: "-" * SPACER} | dict.fromkeys(informants, " " * SPACER)
    return Window.from_text({name: pad[name] + text + pad[name] for name, text in rows.items()})


def structures(genes):
    return [(gene.sequence, gene.strand, gene.exons) for gene in genes]


def reverse_text(text):
    return text[::-1].translate(str.maketrans("ACGTacgt", "TGCAtgca"))


def maf_blocks(text):
    """Each block as a list of [source, start, size, strand, length, text]."""
    blocks = (
        [line.split()[1:] for line in block.splitlines() if line.startswith("s ")]
        for block in text.split("\n\n")
    )
    return [
        [[n, int(a), int(b), s, int(c), t] for n, a, b, s, c, t in rows] for rows in blocks if rows
    ]


def maf_text(blocks):
    return "".join(
        "a\n" + "".join(f"s {' '.join(map(str, row))}\n" for row in rows) + "\n" for rows in blocks
    )


def flip_row(row):
    name, start, size, strand, length, text = row
    return [name, length - start - size, size, "+-"[strand == "+"], length, reverse_text(text)]


def write(folder, name, text):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name
