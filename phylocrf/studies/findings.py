"""The results of an experiment, with paired bootstrap intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from phylocrf.data import checks
from phylocrf.data.tree import Tree
from phylocrf.genefinder.evaluation import Accuracy, Level
from phylocrf.io.files import FilePath
from phylocrf.io.table import write_table
from phylocrf.studies.design import Variant
from phylocrf.studies.runs import Outcome

_RESAMPLES = 1000


class Difference(NamedTuple):
    """In points of F1 against the baseline.

    :param value: On the held-out genes themselves.
    :param low: The lower end of a 95% interval, by paired bootstrap.
    :param high: Its upper end.
    """

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:+.1f} ({self.low:+.1f} to {self.high:+.1f})"


class Finding(NamedTuple):
    """How one variant did.

    :param variant: What was trained.
    :param accuracy: On the held-out genes of all the folds.
    :param exon: Its exon F1, less its baseline's.
    :param gene: The same for gene F1.
    :param seconds: The CPU time that training took, over all the folds.
    """

    variant: Variant
    accuracy: Accuracy
    exon: Difference
    gene: Difference
    seconds: float


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """What `experiment` found. It prints as a table.

    :param rows: One for each variant.
    :param tree: The tree of the target and all the informants.
    :param target: The annotated genome.
    :param branches: The first variant's trained branch lengths, for each class, by node.
    """

    rows: list[Finding]
    tree: Tree
    target: str
    branches: dict[str, list[float]]

    @classmethod
    def from_runs(
        cls, variants: Sequence[Variant], runs: Sequence[Sequence[Outcome]], tree: Tree, target: str
    ) -> Findings:
        counts = _tabulate(runs)
        f1 = dict(zip((variant.name for variant in variants), _resample_f1(counts), strict=True))
        rows = []
        for variant, by_block, outcomes in zip(variants, counts, runs, strict=True):
            _, by_exon, by_gene = f1[variant.name] - f1[variant.baseline or variant.name]
            base, exon, gene = (Level(*level) for level in by_block.sum(axis=0).tolist())
            finding = Finding(
                variant=variant,
                accuracy=Accuracy(base, exon, gene),
                exon=_difference(by_exon),
                gene=_difference(by_gene),
                seconds=sum(outcome.seconds for outcome in outcomes),
            )
            rows.append(finding)
        return cls(rows, tree, target, runs[0][0].branches)

    @property
    def worth(self) -> dict[str, dict[str, float]]:
        """Points of gene F1 for each input, by how they were measured."""
        ways = {-1: "lost when it is left out", 1: "gained when it is the only one"}
        worth: dict[str, dict[str, float]] = {}
        for row in self.rows:
            if row.variant.about:
                by_input = worth.setdefault(ways[row.variant.sign], {})
                by_input[row.variant.about] = row.variant.sign * row.gene.value
        return worth

    def records(self) -> list[dict[str, Any]]:
        """The findings as rows, which `pandas.DataFrame` takes as they are.

        :return: A dictionary for each variant, with the columns of `results.tsv`.
        """
        records = []
        for row in self.rows:
            record: dict[str, Any] = {"variant": row.variant.name, "baseline": row.variant.baseline}
            figures = row.accuracy.to_dict()
            for level in ("base", "exon", "gene"):
                record |= {f"{level}_{name}": figures[level][name] for name in ("sn", "pr", "f1")}
            for level, difference in {"exon": row.exon, "gene": row.gene}.items():
                for name, value in zip(("difference", "low", "high"), difference, strict=True):
                    record[f"{level}_{name}"] = round(value, 2)
            records.append(record | {"training_seconds": round(row.seconds, 1)})
        return records

    def write_table(self, path: FilePath) -> None:
        """Write `records` as tab-separated text.

        :param path: The file.
        :raises InputError: If it cannot be written.
        """
        records = self.records()
        rows = (list(record.values()) for record in records)
        write_table(checks.file_path("path", path), list(records[0]), rows)

    def __repr__(self) -> str:
        width = max(len("variant"), *(len(row.variant.name) for row in self.rows)) + 2
        lines = [f"{'variant':{width}}exon F1  gene F1  difference (95% interval)"]
        for variant, accuracy, _, gene, _ in self.rows:
            line = f"{variant.name:{width}}{accuracy.exon.f1:7.1f}{accuracy.gene.f1:9.1f}"
            lines.append(
                f"{line}  {gene!s:>20} from {variant.baseline}" if variant.baseline else line
            )
        return "\n".join(lines)


def _tabulate(runs: Sequence[Sequence[Outcome]]) -> np.ndarray:
    """(variants, blocks, levels, the four counts of a `Level`)."""
    names = {name for outcomes in runs for outcome in outcomes for name in outcome.blocks}
    numbers = {name: number for number, name in enumerate(sorted(names))}
    counts = np.zeros((len(runs), len(names), 3, 4), int)
    for by_block, outcomes in zip(counts, runs, strict=True):
        for outcome in outcomes:
            for name, levels in outcome.blocks.items():
                by_block[numbers[name]] += levels
    return counts


def _resample_f1(counts: np.ndarray) -> np.ndarray:
    """(variants, levels, draws). All variants share the draws, and the first is the data itself."""
    blocks = counts.shape[1]
    draws = np.random.default_rng(0).multinomial(
        blocks, np.full(blocks, 1 / blocks), _RESAMPLES + 1
    )
    draws[0] = 1
    found, wanted, right, made = np.einsum("db,vblc->cvld", draws, counts)
    sensitivity = found / np.maximum(wanted, 1)
    precision = right / np.maximum(made, 1)
    return 200 * sensitivity * precision / np.maximum(sensitivity + precision, 1e-12)


def _difference(by_draw: np.ndarray) -> Difference:
    low, high = np.quantile(by_draw[1:], [0.025, 0.975]).tolist()
    return Difference(float(by_draw[0]), low, high)
