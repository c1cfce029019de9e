"""The examples of all the training sets, for one pass of a gene finder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from phylocrf.features.base import INFORMANTS, Feature
from phylocrf.genefinder.gene_crf import GeneCRF
from phylocrf.genefinder.training.examples import make_example
from phylocrf.genefinder.training.pieces import Piece
from phylocrf.genefinder.training.sets import Corpora
from phylocrf.io.genome import Genome
from phylocrf.learning.examples import Example, ExampleCache
from phylocrf.learning.fitting import count_weights
from phylocrf.learning.pooling import VERSION, PooledScorer
from phylocrf.learning.scorer import Nested, Scorer
from phylocrf.parallel import Workers


class _Source(NamedTuple):
    """How the examples of one set are made."""

    crf: GeneCRF
    genome: Genome
    weight: float
    names: Mapping[str, str]  # of its features in the pooled scorer


class _Job(NamedTuple):
    source: int
    piece: Piece


@dataclass(frozen=True, eq=False)
class PooledExamples:
    corpora: Corpora
    scorer: PooledScorer
    examples: ExampleCache
    names: list[Mapping[str, str]]  # for each set, the names of its features in `scorer`

    @classmethod
    def make(
        cls,
        corpora: Corpora,
        main: Scorer,
        crfs: Sequence[GeneCRF],
        pieces: Sequence[Sequence[Piece]],
        workers: Workers,
    ) -> PooledExamples:
        """`main` has the features of one pass, and `crfs` has that pass as each set sees it."""
        features: dict[str, Feature] = dict(main.features)
        owners = {}
        sources = []
        jobs = []
        for number, (member, crf) in enumerate(zip(corpora.sets, crfs, strict=True)):
            setting = crf.scorer.setting
            is_same_target = setting.target == main.setting.target
            is_same_tree = is_same_target and setting.tree is main.setting.tree
            names = {}
            for name, feature in crf.last_scorer.features.items():
                is_on_other_tree = feature.source == INFORMANTS and not is_same_tree
                is_of_loci = feature.scores_spacing and corpora.are_loci(member)
                names[name] = f"{name}{VERSION}{number}" if is_on_other_tree or is_of_loci else name
                features.setdefault(names[name], feature)
                if is_on_other_tree and not feature.fits_one_tree:
                    owners[names[name]] = name
            genome = member.corpus.genome.with_species(setting.species)
            sources.append(_Source(crf, genome, member.weight, names))
            jobs += [_Job(number, piece) for piece in pieces[number]]
        scorer = PooledScorer(main.setting, features, has_content=main.has_content, owners=owners)
        return cls(
            corpora=corpora,
            scorer=scorer,
            examples=ExampleCache(partial(_make, sources), jobs).filled(workers),
            names=[source.names for source in sources],
        )

    def count(self, known: Nested | None = None, *, recounts: bool = False) -> Nested:
        """The generative model. Features that have weights in `known` keep those instead."""
        label_counts = dict.fromkeys(self.scorer.features, self.corpora.label_counts)
        for member, names in zip(self.corpora.sets, self.names, strict=True):
            versions = {pooled for name, pooled in names.items() if pooled != name}
            label_counts |= dict.fromkeys(versions, member.corpus.label_counts)
        return count_weights(self.scorer, self.examples, label_counts, known, recounts=recounts)


def _make(sources: Sequence[_Source], job: _Job) -> Example:
    crf, genome, weight, names = sources[job.source]
    example = make_example(crf, genome, job.piece)
    inputs = [
        {names[name]: value for name, value in of_view.items()}
        for of_view in example.prepared.inputs
    ]
    return example._replace(prepared=example.prepared._replace(inputs=inputs), weight=weight)
