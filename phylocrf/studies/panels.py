"""The rows of a picture of a locus."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
lazy from matplotlib.lines import Line2D
lazy from matplotlib.patches import Patch

from phylocrf.data.alphabet import GAP, UNKNOWN
from phylocrf.data.evidence import INTRON, TRANSCRIBED, VALUE, Evidence
from phylocrf.data.gene import Span, Transcript
from phylocrf.data.region import Region
from phylocrf.data.window import Window
from phylocrf.studies.canvas import BLUE, GREY, INK, ORANGE

_BINS = 600
_NAMED_ROWS = 30
_NAMED_TRANSCRIPTS = 60  # With more, the names would hide them.
_MOST_LANES = 24
_LETTER = 1 / 155  # of the picture's width
_MOST_ARCS = 300
_MINUS = "\N{MINUS SIGN}"
_UTR_ALPHA = 0.45


class Panel(NamedTuple):
    height: float  # inches
    draw: Callable[[Any], None]  # on matplotlib's axes


def legend_entries(*, has_evidence: bool) -> list[Any]:
    entries = [
        Patch(color=BLUE, label="coding"),
        Patch(color=BLUE, alpha=_UTR_ALPHA, linewidth=0, label="UTR"),
        Patch(color=ORANGE, alpha=0.6, linewidth=0, label="posterior of an intron"),
    ]
    of_evidence = [
        Line2D([], [], color=ORANGE, label="junction, thicker with more reads"),
        Patch(color=GREY, label="coverage"),
        Patch(color=INK, alpha=0.6, linewidth=0, label="other evidence"),
    ]
    return entries + of_evidence * has_evidence


def gene_panel(
    title: str, transcripts: Sequence[Transcript], region: Region, *, is_predicted: bool
) -> Panel:
    """Each transcript gets the first lane that has room for it and for its name."""
    are_named = len(transcripts) <= _NAMED_TRANSCRIPTS
    reached: list[float] = []
    placed = []
    for transcript in sorted(transcripts, key=lambda each: (each.extent.start, each.name)):
        _, start, end = transcript.extent.clip(region.start, region.end)
        name = _caption(transcript, is_predicted) if are_named else ""
        width = len(name) * _LETTER * region.length
        name_start = max(min(start, region.end - width), region.start)
        lane = next((n for n, last in enumerate(reached) if last < name_start), len(reached))
        if lane < _MOST_LANES:
            reached[lane : lane + 1] = [max(end, name_start + width) + _LETTER * region.length]
            placed.append((transcript, lane, name, name_start))
    lanes = max(len(reached), 1)
    colour = BLUE if is_predicted else GREY

    def draw(axes: Any) -> None:
        for transcript, lane, name, name_start in placed:
            _, start, end = transcript.extent
            axes.hlines(lane, start, end, colour, linewidth=0.8)
            _bars(axes, transcript.exons, lane, 0.44, color=colour)
            _bars(axes, transcript.utrs, lane, 0.26, color=colour, alpha=_UTR_ALPHA)
            axes.text(name_start, lane - 0.25, name, fontsize=6.5, va="bottom", clip_on=True)
        axes.set_ylim(lanes - 0.6, -0.8)
        hidden = len(transcripts) - len(placed)
        _label(axes, f"{title}\n({hidden} not shown)" if hidden else title, [], [])

    return Panel(0.15 + 0.27 * lanes, draw)


def _caption(transcript: Transcript, is_predicted: bool) -> str:
    name = transcript.name.removeprefix(f"{transcript.sequence}.")
    text = name[:60] + (f" ({transcript.probability:.2f})" if is_predicted else "")
    return (
        f"{text} \N{RIGHTWARDS ARROW}"
        if transcript.strand == "+"
        else f"\N{LEFTWARDS ARROW} {text}"
    )


def _bars(
    axes: Any, spans: Sequence[Span] | np.ndarray, level: float, height: float, **style: Any
) -> None:
    widths = [(start, end - start) for start, end in spans]
    axes.broken_barh(widths, (level - height / 2, height), linewidth=0, **style)


def posterior_panel(tracks: Mapping[str, np.ndarray], region: Region) -> Panel:
    def draw(axes: Any) -> None:
        for name, track in tracks.items():
            part, strand = name.split("_")
            heights = track if strand == "plus" else -track
            _fill(axes, heights, region, color=BLUE if part == "coding" else ORANGE, alpha=0.6)
        axes.axhline(0, color=INK, linewidth=0.5)
        axes.set_ylim(-1.05, 1.05)
        _label(axes, "posterior", [1, 0, -1], ["+ 1", "0", f"{_MINUS} 1"])

    return Panel(1.0, draw)


def informant_panel(window: Window, region: Region) -> Panel:
    height = 0.14 * min(len(window.species) - 1, _NAMED_ROWS) + 0.1
    return Panel(height, partial(_draw_informants, window=window, region=region))


def _draw_informants(axes: Any, window: Window, region: Region) -> None:
    rows = window.bases[1:]
    aligned = _binned(rows <= GAP)
    same = _binned((rows == window.target) & (rows < UNKNOWN))
    identity = np.ma.masked_where(aligned < 0.5, 100 * same / np.maximum(aligned, 1e-9))
    extent = region.start, region.end, len(rows) - 0.5, -0.5
    image = axes.imshow(
        identity,
        cmap="Greys",
        vmin=40,
        vmax=115,
        aspect="auto",
        extent=extent,
        interpolation="nearest",
    )
    key = axes.figure.colorbar(
        image, axes.inset_axes((1.015, 0.05, 0.012, 0.9)), label="% identity", ticks=[50, 75, 100]
    )
    key.ax.set_ylim(40, 100)
    named = range(0, len(rows), -(-len(rows) // _NAMED_ROWS))
    _label(axes, "", named, [window.species[row + 1] for row in named])
    axes.tick_params(axis="y", labelsize=7.5)


def evidence_panels(name: str, items: Evidence, region: Region) -> list[Panel]:
    """Arcs for introns, a curve for depths and values, and bars for the rest."""
    is_intron = items.kind == INTRON
    is_amount = np.isin(items.kind, (TRANSCRIBED, VALUE))
    kinds = ((is_intron, 0.8, _draw_arcs), (is_amount, 0.55, _draw_amounts))
    panels = [
        Panel(height, partial(draw, name=name, items=items.select(chosen), region=region))
        for chosen, height, draw in kinds
        if chosen.any()
    ]
    rest = items.select(~is_intron & ~is_amount)
    if len(rest.start) or not panels:
        panels.append(Panel(0.45, partial(_draw_intervals, name=name, items=rest)))
    return panels


def _draw_arcs(axes: Any, name: str, items: Evidence, region: Region) -> None:
    items = items.select((items.start >= region.start) | (items.end <= region.end))
    keys, which = np.unique([items.start, items.end, items.strand], axis=1, return_inverse=True)
    reads = np.maximum(np.bincount(which.ravel(), items.score), 0)
    along = np.linspace(0, 1, 80)
    for number in reads.argsort(kind="stable")[-_MOST_ARCS:]:
        start, end, strand = keys[:, number]
        height = min(0.35 + 2 * (end - start) / region.length, 1) * (strand or 1)
        weight = np.log1p(reads[number]) / np.log1p(max(reads.max(), 1))
        arc = height * np.sqrt(4 * along * (1 - along))
        axes.plot(
            start + along * (end - start),
            arc,
            color=ORANGE,
            linewidth=0.2 + 1.6 * weight**2,
            alpha=0.35 + 0.6 * weight,
        )
    axes.axhline(0, color=INK, linewidth=0.5)
    axes.set_ylim(-1.1, 1.1)
    _label(axes, name, [0.6, -0.6], ["+", _MINUS])


def _draw_amounts(axes: Any, name: str, items: Evidence, region: Region) -> None:
    for sign, chosen in ((1, items.strand >= 0), (-1, items.strand < 0)):
        start, end, *_, score = items.select(chosen)
        edges = np.clip(np.append(start, end) - region.start, 0, region.length)
        changes = np.bincount(edges, np.append(score, -score), region.length + 1)
        _fill(axes, sign * changes.cumsum()[:-1], region, color=GREY)
    axes.set_yscale("symlog", linthresh=1)
    axes.minorticks_off()
    _label(axes, f"{name}\n(log scale)", [], [])


def _draw_intervals(axes: Any, name: str, items: Evidence) -> None:
    for strand in (1, 0, -1):
        start, end, *_ = items.select(items.strand == strand)
        _bars(axes, np.column_stack([start, end]), 0.65 * strand, 0.55, color=INK, alpha=0.6)
    axes.set_ylim(-1, 1)
    _label(axes, name, [0.65, -0.65], ["+", _MINUS])


def _fill(axes: Any, values: np.ndarray, region: Region, **style: Any) -> None:
    heights = _binned(values)
    axes.stairs(
        heights, np.linspace(region.start, region.end, len(heights) + 1), fill=True, **style
    )


def _binned(values: np.ndarray) -> np.ndarray:
    cuts = np.unique(np.linspace(0, values.shape[-1], _BINS + 1).astype(int))
    return np.add.reduceat(values.astype(np.float32), cuts[:-1], axis=-1) / np.diff(cuts)


def _label(axes: Any, text: str, ticks: Sequence[float], names: Sequence[str]) -> None:
    axes.set_ylabel(text, rotation=0, ha="right", va="center")
    axes.set_yticks(ticks, names)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
