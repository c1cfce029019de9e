"""The results of an experiment, with paired bootstrap intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from phylocrf.data.tree import Tree
from phylocrf.genefinder.evaluation import Accuracy, Level
from phylocrf.io.files import FilePath
from phylocrf.io.table import write_table
from phylocrf.studies.design import Variant

BLOCK = 20_000  # neighbouring genes err together, so they are resampled together
_RESAMPLES = 1000


class Difference(NamedTuple):
    """In points of F1 against the baseline, with a 95% interval."""

    value: float
    low: float
    high: float


class Finding(NamedTuple):
    variant: Variant
    accuracy: Accuracy
    exon: Difference
    gene: Difference
    seconds: float  # of CPU time to train, over all folds


@dataclass(frozen=True, eq=False)
class Findings:
    rows: list[Finding]
    tree: Tree
    target: str
    branches: dict[str, list[float]]  # the first variant's trained lengths for each label, by node

    @classmethod
    def from_runs(
        cls,
        variants: Sequence[Variant],
        runs: Sequence[Sequence[dict[str, Any]]],
        tree: Tree,
        target: str,
    ) -> "Findings":
        place = {
            name: n
            for n, name in enumerate(
                sorted({name for own in runs for run in own for name in run["blocks"]})
            )
        }
        counts = np.zeros((len(variants), len(place), 3, 4), int)
        for table, own in zip(counts, runs, strict=True):
            for name, levels in (item for run in own for item in run["blocks"].items()):
                table[place[name]] += levels
        # Every variant is scored on the same resampled blocks; the first draw is the data itself.
        draws = np.random.default_rng(0).multinomial(
            len(place), np.full(len(place), 1 / len(place)), _RESAMPLES + 1
        )
        draws[0] = 1
        found, wanted, right, made = np.einsum("db,vblc->cvld", draws, counts)
        sensitivity, precision = found / np.maximum(wanted, 1), right / np.maximum(made, 1)
        f1 = dict(
            zip(
                (v.name for v in variants),
                200 * sensitivity * precision / np.maximum(sensitivity + precision, 1e-12),
                strict=True,
            )
        )

        rows = []
        for variant, table, own in zip(variants, counts, runs, strict=True):
            gaps = f1[variant.name] - f1[variant.baseline or variant.name]
            exon, gene = (
                Difference(float(gap[0]), *np.quantile(gap[1:], [0.025, 0.975]).tolist())
                for gap in gaps[1:]
            )
            bases, exons, genes = (Level(*level) for level in table.sum(axis=0).tolist())
            accuracy = Accuracy(bases, exons, genes)
            rows.append(Finding(variant, accuracy, exon, gene, sum(run["seconds"] for run in own)))
        return cls(rows, tree, target, runs[0][0]["branches"])

    @property
    def worth(self) -> dict[str, dict[str, float]]:
        """Points of gene F1 for each input, by how they were measured."""
        ways = {-1: "lost when it is left out", 1: "gained when it is the only one"}
        worth: dict[str, dict[str, float]] = {}
        for variant, _, _, gene, _ in self.rows:
            if variant.about:
                worth.setdefault(ways[variant.sign], {})[variant.about] = variant.sign * gene.value
        return worth

    def write_table(self, path: FilePath) -> None:
        levels = [
            f"{level}_{figure}"
            for level in ("base", "exon", "gene")
            for figure in ("sn", "pr", "f1")
        ]
        gaps = [
            f"{level}_{end}" for level in ("exon", "gene") for end in ("difference", "low", "high")
        ]
        rows = (
            [
                variant.name,
                variant.baseline,
                *(
                    own[figure]
                    for own in accuracy.to_dict().values()
                    for figure in ("sn", "pr", "f1")
                ),
                *(round(value, 2) for value in (*exon, *gene)),
                round(seconds, 1),
            ]
            for variant, accuracy, exon, gene, seconds in self.rows
        )
        write_table(path, ["variant", "baseline", *levels, *gaps, "training_seconds"], rows)

    def __str__(self) -> str:
        width = max(len(row.variant.name) for row in self.rows) + 2
        lines = [f"{'variant':{width}}exon F1  gene F1  difference (95% interval)"]
        for variant, accuracy, _, gene, _ in self.rows:
            gap = (
                "  {:+5.1f} ({:+.1f} to {:+.1f}) from ".format(*gene) + variant.baseline
                if variant.baseline
                else ""
            )
            lines.append(
                f"{variant.name:{width}}{accuracy.exon.f1:7.1f}{accuracy.gene.f1:9.1f}{gap}"
            )
        return "\n".join(lines)
