"""What `predict` returns. Results write themselves."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import PurePath

from phylocrf.data.errors import InputError
from phylocrf.data.gene import Transcript
from phylocrf.io.fasta import write_fasta
from phylocrf.io.files import FilePath, all_or_none, open_output
from phylocrf.io.gff import escape_value, write_gff3, write_gtf
from phylocrf.io.tracks import Segment, write_bed
from phylocrf.version import __version__


class GeneStream:
    """Genes in order of position, found as they are read. It can be read once."""

    def __init__(
        self, genes: Iterable[Transcript], lengths: dict[str, int], model: str = ""
    ) -> None:
        self._genes, self.lengths, self.model = genes, lengths, model

    def __iter__(self) -> Iterator[Transcript]:
        return iter(self._genes)

    def write(
        self,
        path: FilePath,
        *,
        format: str | None = None,
        proteins: FilePath | None = None,
        command: str = "",
    ) -> None:
        """Write GFF3, or GTF if `format` or the file's name says so, and perhaps the proteins."""
        notes = {"phylocrf": __version__, "model": self.model, "command": command}
        comments = [f"{key}: {text}" for key, text in notes.items() if text]
        with all_or_none(), ExitStack() as outputs:
            peptides = outputs.enter_context(open_output(proteins)) if proteins else None
            stream = outputs.enter_context(open_output(path))

            def genes() -> Iterator[Transcript]:
                for gene in self:
                    if peptides:
                        write_fasta([(escape_value(gene.name), gene.protein)], peptides)
                    yield gene
                if peptides:
                    peptides.flush()

            if format == "gtf" or (format is None and ".gtf" in PurePath(path).suffixes[-2:]):
                write_gtf(genes(), stream, comments)
            else:
                write_gff3(genes(), stream, self.lengths, comments)


class Prediction(list[Transcript], GeneStream):
    """The same, held as a list."""

    def __init__(
        self, genes: Iterable[Transcript], lengths: dict[str, int], model: str = ""
    ) -> None:
        list.__init__(self, genes)
        GeneStream.__init__(self, (), lengths, model)


class Segmentation(list[Segment]):
    """The labelled segments in order of position. The background is left out."""

    def write(
        self,
        path: FilePath,
        *,
        format: str | None = None,
        proteins: FilePath | None = None,
        command: str = "",
    ) -> None:
        """Write BED. The score is 1000 times the label's mean posterior."""
        if format or proteins:
            raise InputError("a model trained on labels writes BED and has no proteins")
        with open_output(path) as stream:
            stream.write(f"# phylocrf: {__version__}\n")
            stream.write(f"# command: {' '.join(command.splitlines())}\n" * bool(command))
            write_bed(self, stream)
