"""A set of features: from views to potentials, and from their gradient back to the weights."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from phylocrf.crf.potentials import Potentials
from phylocrf.features.base import INFORMANTS, Arrays, Feature, FeatureContext, Parameter
from phylocrf.features.view import View

Nested = dict[str, Arrays]  # by feature, then by array


class Prepared(NamedTuple):
    """A window as the features need it."""

    inputs: list[dict[str, Any]]  # by view, then by feature
    length: int  # of the content, which is 0 if there is none
    sites: list[int]  # how many in each view
    segments: list[int]

    def part_of(self, whole: Potentials, strand: int, content: np.ndarray) -> Potentials:
        """One view's part of the potentials. It shares their memory, but has its own content."""
        first_site = sum(self.sites[:strand])
        first_segment = sum(self.segments[:strand])
        return Potentials(
            content=content,
            transition=whole.transition,
            boundary=whole.boundary[first_site : first_site + self.sites[strand]],
            duration=whole.duration,
            segment=whole.segment[first_segment : first_segment + self.segments[strand]],
        )


@dataclass(frozen=True, eq=False, repr=False)
class Scorer:
    setting: FeatureContext
    features: Mapping[str, Feature]
    dtype: type = np.float32  # of content, which is the bulk of the work
    has_content: bool = True  # a second pass has none

    @cached_property
    def parameters(self) -> dict[str, dict[str, Parameter]]:
        return {name: feature.parameters() for name, feature in self.features.items()}

    @property
    def lists_segments(self) -> bool:
        listed_by_first_pass = not self.has_content
        return listed_by_first_pass or any(f.lists_segments for f in self.features.values())

    @property
    def sources(self) -> list[str]:
        """What some features need besides the target."""
        return sorted({feature.source for feature in self.features.values()} - {""})

    def without(self, sources: Collection[str]) -> Scorer:
        kept = {name: f for name, f in self.features.items() if f.source not in sources}
        return replace(self, features=kept)

    def reading_only(self, evidence: Collection[str]) -> Scorer:
        """Without the features that read any other evidence than this."""
        return self.without(set(self.sources) - {INFORMANTS, *evidence})

    def only(self, names: Collection[str]) -> Scorer:
        return replace(self, features={n: f for n, f in self.features.items() if n in names})

    def prepare(self, views: Sequence[View]) -> Prepared:
        inputs = [
            {
                name: feature.prepare(view)
                for name, feature in self.features.items()
                if feature.per_strand or view is views[0]
            }
            for view in views
        ]
        sites = [view.site_count for view in views]
        segments = [len(view.segments) if self.lists_segments else 0 for view in views]
        return Prepared(inputs, len(views[0]) if self.has_content else 0, sites, segments)

    def expand(self, weights: Nested) -> Nested:
        return {name: feature.expand(weights[name]) for name, feature in self.features.items()}

    def potentials(self, tables: Nested, prepared: Prepared) -> Potentials:
        """Run the features that have an entry in `tables`."""
        layout = self.setting.layout
        classes = len(layout.classes)
        all_classes = 1 + (classes - 1) * len(prepared.inputs)
        potentials = Potentials(
            content=np.zeros((all_classes, prepared.length), self.dtype),
            transition=np.zeros(layout.transitions),
            boundary=np.zeros(sum(prepared.sites)),
            duration=np.zeros(layout.duration_shape),
            segment=np.zeros(sum(prepared.segments)),
        )
        for strand, inputs in enumerate(prepared.inputs):
            content = potentials.content[:classes]
            if strand:
                content = np.zeros_like(content)
            of_view = prepared.part_of(potentials, strand, content)
            for name in filter(tables.__contains__, inputs):
                self.features[name].forward(tables[name], inputs[name], of_view)
            if strand:
                potentials.content[0] += of_view.content[0, ::-1]
                potentials.content[classes:] = of_view.content[1:, ::-1]
        return potentials

    def backward(self, tables: Nested, prepared: Prepared, gradient: Potentials) -> Nested:
        """The gradient by the tables."""
        classes = len(self.setting.layout.classes)
        by_tables = {
            name: {key: np.zeros_like(array, float) for key, array in arrays.items()}
            for name, arrays in tables.items()
        }
        for strand, inputs in enumerate(prepared.inputs):
            content = gradient.content[:classes]
            if strand:
                content = np.vstack([content[:1, ::-1], gradient.content[classes:, ::-1]])
            of_view = prepared.part_of(gradient, strand, content)
            for name in filter(tables.__contains__, inputs):
                self.features[name].backward(tables[name], inputs[name], of_view, by_tables[name])
        return by_tables

    def contract(self, weights: Nested, by_tables: Nested) -> Nested:
        """The gradient by the weights."""
        return {
            name: self.features[name].contract(weights[name], gradient)
            for name, gradient in by_tables.items()
        }
