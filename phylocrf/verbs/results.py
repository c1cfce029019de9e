"""What `predict` returns. Results write themselves."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import PurePath
from typing import Any, Self, SupportsIndex, overload

from phylocrf.data import checks
from phylocrf.data.errors import InputError
from phylocrf.data.gene import Transcript, checked_transcripts, spliced_length
from phylocrf.data.isoforms import with_locus_tags
from phylocrf.io.fasta import write_fasta
from phylocrf.io.files import FilePath, all_or_none, check_outputs, open_output
from phylocrf.io.gff import escape_value, write_gff3, write_gtf
from phylocrf.io.tracks import Segment, write_bed
from phylocrf.version import __version__

Record = dict[str, Any]

_SHOWN = 3  # items in a repr


class ResultList[Item](list[Item]):
    """A list whose slices are of its own kind, and whose repr is a few lines."""

    @overload
    def __getitem__(self, index: SupportsIndex) -> Item: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Item | Self:
        if not isinstance(index, slice):
            return super().__getitem__(index)
        part = type(self).__new__(type(self))
        part.extend(super().__getitem__(index))
        vars(part).update(vars(self))
        return part

    def __repr__(self) -> str:
        lines = [f"<{type(self).__name__} of {len(self):,}"]
        lines += [f"  {self._describe(item)}" for item in self[:_SHOWN]]
        lines += ["  ..."] if len(self) > _SHOWN else []
        return "\n".join(lines) + ">"

    def _describe(self, item: Item) -> str:
        raise NotImplementedError


class _Genes(Iterable[Transcript]):
    lengths: Mapping[str, int]
    model: str

    def records(self) -> list[Record]:
        """The genes as rows, which `pandas.DataFrame` takes as they are.

        :return: A dictionary for each gene, with its `name`, `gene`, `sequence`, `start` (0-based),
            `end`, `strand`, number of `exons`, `coding_length`, `has_start`, `has_stop`,
            `probability`, `protein`, the lengths `five_prime_utr` and `three_prime_utr`,
            `support` and `in_repeat`.
        """
        return [
            {
                "name": gene.name,
                "gene": gene.gene,
                "sequence": gene.sequence,
                "start": gene.start,
                "end": gene.end,
                "strand": gene.strand,
                "exons": len(gene.exons),
                "coding_length": gene.coding_length,
                "has_start": gene.has_start,
                "has_stop": gene.has_stop,
                "probability": gene.probability,
                "protein": gene.protein,
                "five_prime_utr": spliced_length(gene.five_prime_utr),
                "three_prime_utr": spliced_length(gene.three_prime_utr),
                "support": ",".join(gene.support),
                "in_repeat": gene.in_repeat,
            }
            for gene in self
        ]

    def write(
        self,
        path: FilePath,
        *,
        format: str | None = None,
        proteins: FilePath | None = None,
        cds: FilePath | None = None,
        transcripts: FilePath | None = None,
        prefix: str | None = None,
        command: str = "",
    ) -> None:
        """Write the genes. The files appear only when all are complete.

        :param path: The file for the genes, or `"-"` for standard output.
        :param format: `"gff3"` or `"gtf"`. By default, GTF if the file's name says so.
        :param proteins: A file for their translations, as FASTA.
        :param cds: A file for their coding bases, from the first whole codon on.
        :param transcripts: A file for their spliced bases, with any UTRs.
        :param prefix: A locus tag prefix, as NCBI assigns them. The genes are then named
            PREFIX_000001 and so on.
        :param command: A note for the header, on how they were made.
        :raises InputError: If an argument is wrong, or a file cannot be written.
        """
        checks.file_path("path", path)
        checks.instance("command", command, str)
        wanted = {"proteins": proteins, "cds": cds, "transcripts": transcripts}
        fasta = {
            kind: checks.file_path(kind, file) for kind, file in wanted.items() if file is not None
        }
        check_outputs([path, *fasta.values()], [])
        named = self if prefix is None else with_locus_tags(self, checks.locus_tag_prefix(prefix))
        if format is None:
            format = "gtf" if ".gtf" in PurePath(path).suffixes[-2:] else "gff3"
        checks.choice("format", format, ("gff3", "gtf"))
        notes = {"phylocrf": __version__, "model": self.model, "command": command}
        comments = [f"{key}: {text}" for key, text in notes.items() if text]

        with all_or_none(), ExitStack() as outputs:
            streams = {kind: outputs.enter_context(open_output(fasta[kind])) for kind in fasta}
            stream = outputs.enter_context(open_output(path))

            def genes() -> Iterator[Transcript]:
                for gene in named:
                    for kind, letters in streams.items():
                        write_fasta([(escape_value(gene.name), _letters(gene, kind))], letters)
                    yield gene
                for letters in streams.values():
                    letters.flush()

            if format == "gtf":
                write_gtf(genes(), stream, comments)
            else:
                write_gff3(genes(), stream, self.lengths, comments, are_locus_tags=bool(prefix))


def _letters(gene: Transcript, kind: str) -> str:
    if kind == "proteins":
        return gene.protein
    if not gene.mrna:
        raise InputError(f"{gene.name} was not predicted, so it does not hold its bases")
    if kind == "transcripts":
        return gene.mrna
    start = spliced_length(gene.five_prime_utr)
    return gene.mrna[start + gene.phase : start + gene.coding_length]


class Prediction(ResultList[Transcript], _Genes):
    """A list of transcripts in order of position. A slice of it is a `Prediction` too.

    The isoforms of a gene are next to each other, the best first.

    :param genes: The transcripts.
    :param lengths: The length of each sequence, for the GFF3 header.
    :param model: A description of the model, for the header.
    :raises InputError: If the genes are not `Transcript`s, or the lengths are not a mapping.
    """

    def __init__(
        self, genes: Iterable[Transcript], lengths: Mapping[str, int], model: str = ""
    ) -> None:
        super().__init__(checked_transcripts("genes", genes))
        self.lengths = checks.instance("lengths", lengths, Mapping)  # type: ignore[type-abstract]
        self.model = checks.instance("model", model, str)

    def _describe(self, item: Transcript) -> str:
        probability = "" if item.probability is None else f", probability {item.probability:.2f}"
        return f"{item.name}: {item.region} {item.strand}, exons: {len(item.exons)}{probability}"


class GeneStream(_Genes):
    """Genes in order of position, as `predict(stream=True)` gives them.

    None is kept in memory: they are found anew each time that the stream is read or written.

    :param find: Starts a reading.
    :param lengths: The length of each sequence, for the GFF3 header.
    :param model: A description of the model, for the header.
    """

    def __init__(
        self, find: Callable[[], Iterator[Transcript]], lengths: Mapping[str, int], model: str = ""
    ) -> None:
        self._find = find
        self.lengths = lengths
        self.model = model

    def __iter__(self) -> Iterator[Transcript]:
        return self._find()

    def __repr__(self) -> str:
        return f"<GeneStream from the model of {self.model}>"

    def collect(self) -> Prediction:
        """Find all the genes.

        :return: The same genes, held in a list.
        """
        return Prediction(self, self.lengths, self.model)


class Segmentation(ResultList[Segment]):
    """A list of labelled segments in order of position. The background is left out."""

    def records(self) -> list[Record]:
        """The segments as rows, which `pandas.DataFrame` takes as they are.

        :return: A dictionary for each, with its `sequence`, `start` (0-based), `end`, `label` and
            `probability`.
        """
        return [
            region._asdict() | {"label": label, "probability": probability}
            for region, label, probability in self
        ]

    def write(
        self,
        path: FilePath,
        *,
        format: str | None = None,
        proteins: FilePath | None = None,
        cds: FilePath | None = None,
        transcripts: FilePath | None = None,
        prefix: str | None = None,
        command: str = "",
    ) -> None:
        """Write BED. The score is 1000 times the label's mean posterior.

        :param path: The file, or `"-"` for standard output.
        :param format: Must be left out. It is there so that any result can be written alike.
        :param proteins: Must be left out too.
        :param cds: Likewise.
        :param transcripts: Likewise.
        :param prefix: Likewise.
        :param command: A note for the header, on how they were made.
        :raises InputError: If an argument is wrong, or the file cannot be written.
        """
        if any(each is not None for each in (format, proteins, cds, transcripts, prefix)):
            raise InputError("a model trained on labels writes BED and has no proteins or genes")
        checks.instance("command", command, str)
        with open_output(checks.file_path("path", path)) as stream:
            stream.write(f"# phylocrf: {__version__}\n")
            if command:
                stream.write(f"# command: {' '.join(command.splitlines())}\n")
            write_bed(self, stream)

    def _describe(self, item: Segment) -> str:
        return f"{item.label}: {item.region}, probability {item.probability:.2f}"
