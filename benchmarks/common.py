"""What the benchmarks share: where the data are, how to time a command, and how to print a
table."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import phylocrf

ROOT = Path(__file__).resolve().parent.parent
PHYLOCRF = sys.executable, "-m", "phylocrf"
TARGET = "Ztritici_IPO323"
TRAIN, TEST = ",".join(f"chr_{n}" for n in range(1, 8)), "chr_9,chr_10"


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float


class Data:
    """DATA holds the benchmark sets. What is derived from them is kept in WORK."""

    def __init__(self, folder, work, genomes=()):
        self.genomes = genomes
        self.folder, self.work = Path(folder).resolve(), Path(work).resolve()
        self.work.mkdir(parents=True, exist_ok=True)
        self.fungus = self.folder / "zymoseptoria"
        self.alignment, self.tree = self.fungus / "alignment.maf.gz", self.fungus / "topology.nwk"
        self.annotation = self.fungus / "annotation.gff3.gz"
        self.inputs = {"alignment": self.alignment, "tree": self.tree, "target": TARGET}

    def made(self, name, make):
        """A derived file, made on first use."""
        if not (self.work / name).exists():
            make(self.work / name)
        return self.work / name

    def fasta(self, name, sequences=None, every_species=False):
        """The target, or the columns projected onto it, with N where nothing aligns."""

        def make(path):
            genome = phylocrf.open_alignment(**self.inputs)
            windows = {own: genome[own, :].bases for own in sequences or genome.lengths}
            if every_species:
                write_columns(path, genome.species, windows.values())
            else:
                path.write_text(
                    "".join(f">{own}\n{letters(rows[0])}\n" for own, rows in windows.items())
                )

        return self.made(name, make)


def letters(codes):
    return codes.tobytes().translate(b"ACGT".ljust(256, b"N")).decode()


def write_columns(path, species, matrices):
    with path.open("w") as stream:
        for row, name in enumerate(species):
            stream.write(f">{name}\n{''.join(letters(matrix[row]) for matrix in matrices)}\n")


def measure(*command, output=os.devnull, **options):
    """Run a command under GNU time, which sees its memory apart from ours."""
    began = time.perf_counter()
    with Path(output).open("w") as stream:
        timed = ["/usr/bin/time", "-f", "%U %S %M", *map(str, command)]
        done = subprocess.run(
            timed, stdout=stream, stderr=subprocess.PIPE, text=True, check=False, **options
        )
    if done.returncode:
        sys.exit(f"{command[0]} failed: {done.stderr[-2000:]}")
    user, system, kilobytes = map(float, done.stderr.split()[-3:])
    return Cost(user + system, time.perf_counter() - began, kilobytes / 1024)


def cpu_seconds(function, repeats=1):
    """The least over some calls."""
    times = []
    for _ in range(repeats):
        began = time.process_time()
        function()
        times.append(time.process_time() - began)
    return min(times)


def row(*cells):
    print(
        "| "
        + " | ".join(f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
        + " |",
        flush=True,
    )


def main(parts, description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", help="the folder of benchmark sets")
    parser.add_argument("work", help="a folder for derived files")
    named = {part.__name__: part for part in parts}
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(named)}; by default all")
    parser.add_argument("--genomes", nargs="+", help="for the parts that run on several")
    arguments = parser.parse_args()
    for name in arguments.parts or named:
        print(f"\n## {name}", flush=True)
        named[name](Data(arguments.data, arguments.work, arguments.genomes))
