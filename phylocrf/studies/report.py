"""An experiment's findings as one self-contained HTML page."""

from collections.abc import Sequence
from html import escape
from io import StringIO
from pprint import pformat
from typing import Any

import numpy as np

from phylocrf.data.errors import some_of
from phylocrf.data.tree import Tree
from phylocrf.io.extras import require
from phylocrf.io.files import FilePath, open_output
from phylocrf.learning.recipe import Recipe
from phylocrf.studies.canvas import BLUE, GREY, INK, ORANGE, canvas
from phylocrf.studies.design import Fold
from phylocrf.studies.findings import Findings
from phylocrf.studies.runs import BLOCK
from phylocrf.version import __version__

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #202124; max-width: 62em }
body { margin: 2em auto; padding: 0 1em }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2em .8em; text-align: right; border-bottom: 1px solid #ddd }
td { white-space: nowrap }
th:nth-child(-n+2), td:nth-child(-n+2) { text-align: left }
.text { margin: 1em 0 }
.text th, .text td { text-align: left; white-space: normal; vertical-align: top }
pre { white-space: pre-wrap; background: #f6f7f8; padding: .6em }
svg { max-width: 100%; height: auto }
"""
_MOST_REGIONS = 200
_ROW = 0.24  # inches


def write_report(findings: Findings, folds: Sequence[Fold], command: str, path: FilePath) -> None:
    sections = {
        "Accuracy": _table(findings),
        "Differences": _differences(findings),
        "Learning curve": _learning_curve(findings),
        "What each informant is worth": "".join(
            _worth(findings, *item) for item in findings.worth.items()
        ),
        "Trained branch lengths for each label": _branches(findings),
        "What was run": _method(findings, folds, command),
    }
    title = f"phylocrf experiment on {escape(findings.target)}"
    body = "\n".join(
        f"<h2>{heading}</h2>\n{content}" for heading, content in sections.items() if content
    )
    with open_output(path) as stream:
        stream.write(
            f'<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n<title>{title}</title>\n'
            f"<style>{_STYLE}</style>\n<h1>{title}</h1>\n{body}\n<p>phylocrf {__version__}</p>\n"
            "</html>\n"
        )


def _method(findings: Findings, folds: Sequence[Fold], command: str) -> str:
    variants = [row.variant for row in findings.rows]
    recipes: list[Recipe] = []
    members = []
    for variant in variants:
        recipes += [variant.recipe] * (variant.recipe not in recipes)
        inputs = ", ".join(variant.inputs) or "the target alone"
        members.append((variant.name, inputs, str(recipes.index(variant.recipe) + 1)))
    regions = [
        (str(number), *(some_of(map(str, parts), _MOST_REGIONS) for parts in fold))
        for number, fold in enumerate(folds, 1)
    ]
    parts = [
        f"<pre>{escape(command)}</pre>" if command else "",
        _text_table(("fold", "trained on", "scored on"), regions),
        _text_table(("variant", "informants and evidence", "recipe"), members),
    ]
    for number, recipe in enumerate(recipes, 1):
        summary = f"Recipe {number}: {escape(recipe.description)}"
        settings = escape(pformat(recipe.to_dict(), width=110, sort_dicts=False))
        parts.append(f"<details><summary>{summary}</summary><pre>{settings}</pre></details>")
    return "\n".join(parts)


def _text_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = ("<tr>" + "".join(f"<td>{escape(cell)}" for cell in row) for row in rows)
    return f"<table class=text>\n<tr><th>{'<th>'.join(header)}\n{'\n'.join(lines)}\n</table>"


def _table(findings: Findings) -> str:
    header = (
        "variant",
        "compared with",
        "base F1",
        "exon F1",
        "gene F1",
        "difference in gene F1",
        "training, s",
    )
    rows = [f"<th>{'<th>'.join(header)}"]
    for variant, accuracy, _, gene, seconds in findings.rows:
        gap = str(gene) if variant.baseline else ""
        figures = (f"{level.f1:.1f}" for level in accuracy.levels.values())
        cells = variant.name, variant.baseline, *figures, gap, f"{seconds:.0f}"
        rows.append("".join(f"<td>{escape(cell)}" for cell in cells))
    genes = findings.rows[0].accuracy.gene.wanted
    return (
        f"<p>Scored on {genes:,} held-out genes."
        f" Intervals hold 95% of paired bootstrap resamples of {BLOCK // 1000} kb blocks;"
        " they leave out the variation between training runs.</p>\n"
        "<table>\n" + "".join(f"<tr>{row}\n" for row in rows) + "</table>"
    )


def _svg(figure: Any) -> str:
    text = StringIO()
    figure.savefig(
        text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
    )
    return text.getvalue()[text.getvalue().index("<svg") :]


def _differences(findings: Findings) -> str:
    rows = [row for row in findings.rows if row.variant.baseline]
    if not rows:
        return ""
    with canvas(9, 0.8 + _ROW * len(rows)) as figure:
        for axes, level in zip(figure.subplots(1, 2, sharey=True), ("gene", "exon"), strict=True):
            value, low, high = np.array([getattr(row, level) for row in rows]).T
            colours = np.select([low > 0, high < 0], [BLUE, ORANGE], GREY)
            axes.axvline(0, color=INK, linewidth=0.6)
            axes.hlines(range(len(rows)), low, high, colours)
            axes.scatter(value, range(len(rows)), 20, colours, zorder=3)
            axes.set(xlabel=f"{level} F1, less the baseline's", ylim=(len(rows) - 0.5, -0.5))
            axes.set_yticks(range(len(rows)), [row.variant.name for row in rows])
        return _svg(figure)


def _learning_curve(findings: Findings) -> str:
    rows = [row for row in findings.rows if row.variant.genes]
    if not rows:
        return ""
    sizes = [row.variant.genes for row in rows]
    with canvas(6, 3) as figure:
        axes = figure.subplots()
        for level, colour in (("exon", ORANGE), ("gene", BLUE)):
            axes.semilogx(
                sizes,
                [row.accuracy.levels[level].f1 for row in rows],
                "o-",
                color=colour,
                label=level,
            )
            axes.axhline(findings.rows[0].accuracy.levels[level].f1, color=colour, linestyle=":")
        axes.minorticks_off()
        axes.set_xticks(sizes, map(str, sizes))
        axes.set(xlabel="training genes (dotted: all)", ylabel="F1")
        axes.legend()
        return _svg(figure)


def _draw_tree(axes: Any, tree: Tree) -> tuple[np.ndarray, np.ndarray]:
    """Draw the branches, and return where each node is."""
    x = np.zeros(len(tree))
    y = np.zeros(len(tree))
    order = []
    stack = [len(tree) - 1]
    while stack:
        order.append(node := stack.pop())
        x[tree.children[node]] = x[node] + tree.lengths[tree.children[node]]
        stack += tree.children[node]
    leaves = [node for node in order if not tree.children[node]]
    y[leaves] = range(len(leaves))
    for node in order[::-1]:
        if children := tree.children[node]:
            y[node] = y[children].mean()
            axes.hlines(y[children], x[node], x[children], INK, linewidth=0.8)
            axes.vlines(x[node], y[children].min(), y[children].max(), INK, linewidth=0.8)
    axes.set_yticks(y[leaves], [tree.names[node] for node in leaves])
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="y", color="#eceff1")
    axes.set_axisbelow(True)
    axes.spines["left"].set_visible(False)
    return x, y


def _worth(findings: Findings, how: str, worth: dict[str, float]) -> str:
    tree = findings.tree
    informants = {tree.leaves[name]: value for name, value in worth.items() if name in tree.leaves}
    if not informants:
        return ""
    reach = max(*map(abs, informants.values()), 1)
    colours = require("matplotlib.colors", "plot").LinearSegmentedColormap.from_list(
        "", [ORANGE, "#f1f3f4", BLUE]
    )
    with canvas(8, 1 + _ROW * len(tree.leaves)) as figure:
        axes = figure.subplots()
        x, y = _draw_tree(axes, tree)
        nodes = list(informants)
        target = tree.leaves[findings.target]
        dots = axes.scatter(
            x[nodes],
            y[nodes],
            90,
            list(informants.values()),
            cmap=colours,
            vmin=-reach,
            vmax=reach,
            edgecolors=INK,
            linewidths=0.5,
            zorder=3,
        )
        notes = {node: f"{value:+.1f}" for node, value in informants.items()} | {target: "target"}
        for node, note in notes.items():
            axes.annotate(note, (x[node], y[node]), (8, 0), textcoords="offset points", va="center")
        axes.set(title=f"Points of gene F1 {how}", xlabel="substitutions per site")
        axes.margins(x=0.08)
        figure.colorbar(dots, shrink=0.7)
        return _svg(figure)


def _branches(findings: Findings) -> str:
    if not findings.branches:
        return ""
    with canvas(10, 1 + _ROW * len(findings.tree.leaves)) as figure:
        panels = figure.subplots(1, len(findings.branches), sharex=True, sharey=True)
        for axes, (label, lengths) in zip(panels, findings.branches.items(), strict=True):
            _draw_tree(axes, findings.tree.with_lengths(np.array(lengths)))
            axes.set_title(label)
        figure.supxlabel("substitutions per site", fontsize=9)
        return _svg(figure)
