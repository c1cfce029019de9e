"""Searching a genome's open reading frames against proteins, with DIAMOND."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import IO, NamedTuple

from phylocrf.data.alphabet import reverse_complement
from phylocrf.data.errors import InputError, PhyloCRFError
from phylocrf.data.genetic_code import GeneticCode
from phylocrf.data.region import Region
from phylocrf.io.evidence.reference import Bases
from phylocrf.io.fasta import parse_fasta
from phylocrf.io.files import FilePath, open_text
from phylocrf.io.spool import naming_scratch_folder
from phylocrf.progress import log

_OPEN_FRAME = re.compile(r"[^*X]{22,}")  # Shorter ones are many, and could hardly give a hit.
_TILE = 3_000_000  # bases that are translated at a time
_MOST_NUCLEOTIDES = 0.9  # of a file's letters
_NEARLY_BEST = 0.9  # of the best score
_OPTIONS = (
    *("--max-target-seqs", "5", "--max-hsps", "3"),
    # A fixed size makes a hit's worth independent of how many other proteins there are.
    *("--evalue", "0.01", "--dbsize", "10000000"),
    *("--block-size", "0.2", "--index-chunks", "2"),
    *("--outfmt", "6", "qseqid", "sseqid", "slen", "qstart", "qend", "sstart", "send", "bitscore"),
)


class Hit(NamedTuple):
    """A stretch of a protein that matches the genome without an intron."""

    part: int  # the number of the region that was searched
    strand: int
    protein: int
    start: int  # from the region's 5' end on that strand
    end: int
    first: int  # in the protein, from 0
    last: int  # the place after the last
    protein_length: int
    score: float


def search(
    proteins: FilePath, parts: Sequence[Region], bases: Bases, threads: int | None
) -> list[Hit]:
    with naming_scratch_folder(), tempfile.TemporaryDirectory(prefix="phylocrf") as scratch:
        folder = Path(scratch)
        with (folder / "proteins.faa").open("wb") as stream:
            count = _copy_proteins(proteins, stream)
        log.info("Searching for %s proteins", f"{count:,}")
        with (folder / "frames.faa").open("w") as text:
            text.writelines(_open_frames(parts, bases))
            if not text.tell():
                return []
        _diamond(folder, threads, "makedb", "--in", "proteins.faa")
        _diamond(folder, threads, "blastp", "--query", "frames.faa", "--out", "hits", *_OPTIONS)
        with (folder / "hits").open() as rows:
            by_frame = groupby(rows, lambda row: row.partition("\t")[0])
            return [hit for _, own in by_frame for hit in _nearest(list(map(_parse_hit, own)))]


def _nearest(hits: Sequence[Hit]) -> list[Hit]:
    """Those of the proteins that fit a frame best. A paralog's introns and ends often differ."""
    least = _NEARLY_BEST * max(hit.score for hit in hits)
    proteins = {hit.protein for hit in hits if hit.score >= least}
    return [hit for hit in hits if hit.protein in proteins]


def _copy_proteins(path: FilePath, copy: IO[bytes]) -> int:
    """They are numbered, so that any names will do, and lose their stops and gaps."""
    count = letters = nucleotides = 0
    is_pending = False  # DIAMOND refuses a record with no letters.
    with open_text(path) as stream:
        for _, piece in parse_fasta(stream, path):
            if piece is None:
                is_pending = True
            elif acids := piece.upper().translate(None, b"*.-?"):
                count += is_pending
                copy.write(b">%d\n%b\n" % (count, acids) if is_pending else acids + b"\n")
                is_pending = False
                letters += len(acids)
                nucleotides += len(acids) - len(acids.translate(None, b"ACGTUN"))
    if nucleotides >= _MOST_NUCLEOTIDES * letters:
        advice = "align transcripts to the genome, and give the BAM file"
        raise InputError(f"this is FASTA, but not of proteins; {advice}", path)
    return count


def _open_frames(parts: Sequence[Region], bases: Bases) -> Iterator[str]:
    """FASTA records, each named by its region, its strand and where on that it starts."""
    code = GeneticCode.ncbi()
    for number, part in enumerate(parts):
        for tile in part.tiles(_TILE):
            plus = bases(tile)
            strands = (
                (1, plus, tile.start - part.start),
                (-1, reverse_complement(plus), part.end - tile.end),
            )
            for strand, codes, offset in strands:
                for frame in range(3):
                    for found in _OPEN_FRAME.finditer(code.translate(codes[frame:])):
                        origin = offset + frame + 3 * found.start()
                        yield f">{number}:{strand}:{origin}\n{found[0]}\n"


def _diamond(folder: Path, threads: int | None, *arguments: str) -> None:
    program = shutil.which("diamond")
    if not program:
        raise PhyloCRFError(
            "proteins are searched for with DIAMOND, and there is no program diamond;"
            " on Debian or Ubuntu, run: apt install diamond-aligner"
        )
    command = [program, *arguments, "--db", "proteins", "--quiet"]
    command += ["--threads", str(threads)] if threads else []
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        reason = " ".join(done.stderr.split())[-300:] or f"status {done.returncode}"
        raise PhyloCRFError(f"DIAMOND failed: {reason}")


def _parse_hit(row: str) -> Hit:
    frame, *numbers, score = row.split()
    part, strand, origin = map(int, frame.split(":"))
    protein, length, first_codon, last_codon, first, last = map(int, numbers)
    return Hit(
        part=part,
        strand=strand,
        protein=protein,
        start=origin + 3 * (first_codon - 1),
        end=origin + 3 * last_codon,
        first=first - 1,
        last=last,
        protein_length=length,
        score=float(score),
    )
