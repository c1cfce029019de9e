"""A lattice, indexed for the sweeps."""

from typing import NamedTuple

import numpy as np

from phylocrf.crf.lattice import NONE, Lattice, Syntax
from phylocrf.data.errors import InputError
from phylocrf.jit import kernel

# The columns of `Graph.ranges`. Slots from FAR up to NEAR are far enough back to be summed as one
# tail, and those from NEAR up to END are visited one by one.
FAR, NEAR, END = range(3)
ENTRY, SLOT = range(2)  # the columns of `Graph.listed`


class Graph(NamedTuple):
    """Slots number the junctions by the label that they open, and then by position."""

    position: np.ndarray  # (junctions,)
    kind: np.ndarray  # (junctions,)
    site: np.ndarray  # (junctions,)
    slot: np.ndarray  # (junctions,)
    opener: np.ndarray  # (slots,) the junction in each slot
    ranges: np.ndarray  # (junctions, sources, 3) the slots in which a closed segment can begin
    pooled: np.ndarray  # (slots,) whether a tail runs on from the slot before
    listed_from: np.ndarray  # (junctions + 1,) each junction's share of `listed`
    listed: np.ndarray  # (segments, 2) the entry of `segment` and its slot, by closing junction


def index_lattice(lattice: Lattice) -> Graph:
    junctions = len(lattice.position)
    by_closer = lattice.listed[:, 1].argsort(kind="stable")
    first, last, entry = lattice.listed.take(by_closer, axis=0).T
    listed_from = np.zeros(junctions + 1, np.int32)
    if len(entry):
        np.cumsum(np.bincount(last, minlength=junctions), out=listed_from[1:])

    slot, opener, label_from = _group_by_label(lattice.syntax, lattice.kind)
    graph = Graph(
        position=lattice.position,
        kind=lattice.kind,
        site=lattice.site,
        slot=slot,
        opener=opener,
        ranges=np.zeros((*lattice.earliest.shape, 3), np.int32),
        pooled=np.zeros(junctions, bool),
        listed_from=listed_from,
        listed=np.column_stack([entry, slot[first]]),
    )
    if not _find_ranges(lattice.syntax, graph, lattice.earliest, label_from):
        raise InputError("a wall cuts through segments that an earlier junction closes")
    return graph


@kernel
def _group_by_label(syntax: Syntax, kind: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each junction's slot, each slot's junction, and each label's first slot."""
    labels = len(syntax.track)
    label_from = np.zeros(labels + 1, np.int32)
    for junction in range(len(kind) - 1):
        label_from[syntax.opens[kind[junction]] + 1] += 1
    for label in range(labels):
        label_from[label + 1] += label_from[label]
    next_slot = label_from.copy()
    slot = np.empty(len(kind), np.int32)
    opener = np.empty(len(kind), np.int32)
    for junction in range(len(kind)):
        label = syntax.opens[kind[junction]] if junction < len(kind) - 1 else labels
        slot[junction] = next_slot[label]
        opener[next_slot[label]] = junction
        next_slot[label] += 1
    return slot, opener, label_from


@kernel
def _find_ranges(
    syntax: Syntax, graph: Graph, earliest: np.ndarray, label_from: np.ndarray
) -> bool:
    """Fill in `ranges` and `pooled`. Return whether the walls keep to the lattice's rule."""
    # Arrays are taken out of their tuples once, or each use would count references.
    position = graph.position
    kind = graph.kind
    opener = graph.opener
    ranges = graph.ranges
    pooled = graph.pooled
    listed_from = graph.listed_from
    listed = graph.listed
    closes = syntax.closes
    shortest = syntax.shortest
    bound = syntax.bound

    begins = np.empty(len(opener), np.int32)
    for slot in range(len(opener)):
        begins[slot] = position[opener[slot]]
    # For each label, three pointers that only move forward.
    far_of = label_from.copy()
    near_of = label_from.copy()
    end_of = label_from.copy()
    for junction in range(len(position)):
        here = position[junction]
        for source in range(closes.shape[1]):
            label = closes[kind[junction], source]
            wall = earliest[junction, source]
            if label == NONE or wall >= here:
                continue
            far = far_of[label]
            near = near_of[label]
            end = end_of[label]
            while end < label_from[label + 1] and begins[end] <= here - shortest[label]:
                end += 1
            while far < end and begins[far] < wall:
                far += 1
            if far < near and pooled[far]:
                return False
            near = max(near, far)
            while near < end and begins[near] <= here - bound[label]:
                pooled[near] = near > far
                near += 1
            far_of[label] = far
            near_of[label] = near
            end_of[label] = end
            # A segment with a score of its own leaves the tail, so that it is counted once.
            for entry in range(listed_from[junction], listed_from[junction + 1]):
                if far <= listed[entry, SLOT] < near:
                    near = listed[entry, SLOT]
            ranges[junction, source, FAR] = far
            ranges[junction, source, NEAR] = near
            ranges[junction, source, END] = end
    return True
