"""Bringing the contents of an older model file up to date, one format version at a time."""

from typing import Any

import numpy as np

from phylocrf.data.genetic_code import GeneticCode
from phylocrf.data.grammar import Grammar
from phylocrf.features.base import Arrays


def _from_version_1(header: dict[str, Any], arrays: Arrays) -> None:
    """Version 1 had one fixed grammar, of which it stored only the limits on lengths."""
    for name in list(arrays):
        folder, _, rest = name.partition("/")
        folder = {"portrait": "simulation", "screen": "site_filter"}.get(folder, folder)
        arrays[f"{folder}/{rest}"] = arrays.pop(name)
    header["inverse_temperature"] = header.get("sharpness", 1.0)
    if header["task"] != "genes":
        return

    limits = header["grammar"]
    grammar = Grammar.standard(GeneticCode(**limits["code"])).with_lengths(
        shortest={"intron": limits["shortest_intron"]},
        bounds={state: limits[f"{state}_bound"] for state in ("intergenic", "intron", "exon")},
    )
    header["grammar"] = grammar.to_dict()
    header["site_filter_margin"] = header["screen_margin"]
    intron = arrays.pop("site_filter/intron")
    arrays["site_filter/duration"] = np.array(
        [np.zeros_like(intron), intron, np.zeros_like(intron)]
    )


def _from_version_2(header: dict[str, Any], arrays: Arrays) -> None:
    """Version 2 had no second pass, and gave each gene its posterior."""
    if header["task"] == "genes":
        header["exon_dependence"] = 0.0


def _from_version_3(header: dict[str, Any], arrays: Arrays) -> None:
    """Version 3 had no UTRs, and gave a junction the same score at any length."""
    for name, options in header["recipe"]["features"].items():
        if options.get("type", name) == "junction_introns":
            folder = f"weights/{name}"
            arrays[f"{folder}/counted"] = np.stack([arrays[f"{folder}/counted"]] * 6, axis=1)
            arrays |= {f"{folder}/length{step}": np.zeros(2) for step in range(1, 6)}


MIGRATIONS = (_from_version_1, _from_version_2, _from_version_3)
