"""Cut the repository's example from the Zymoseptoria data: cut_example.py DATA"""

import gzip
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
TARGET = "Ztritici_IPO323"
PIECES = {"chr_7": (400_000, 1_100_000), "chr_10": (400_000, 700_000)}

RELATIVES = ("Zpseudotritici_221", "Zardabiliae_111", "Spasserinii_P63")
NEAR = 20_000  # A relative's rows that lie so close on one contig go into one record.
COMPLEMENT = str.maketrans("ACGTacgt", "TGCAtgca")


def write(path, text):
    path.write_bytes(gzip.compress(text.encode(), mtime=0))


def write_genome(species, blocks):
    """What some blocks hold of one genome. N stands for the bases between them."""
    rows = []
    for line in (line for block in blocks for line in block.splitlines()):
        if line.startswith(f"s {species}."):
            _, name, start, size, strand, length, text = line.split()
            bases = text.replace("-", "")
            if strand == "-":
                start = int(length) - int(start) - int(size)
                bases = bases[::-1].translate(COMPLEMENT)
            rows.append((name.partition(".")[2], int(start), bases))
    records = []
    for contig, start, bases in sorted(rows):
        known, first, text = records[-1] if records else ("", 0, "")
        if contig == known and start - first - len(text) < NEAR:
            records[-1] = (contig, first, text.ljust(start - first, "N")[: start - first] + bases)
        else:
            records.append((contig, start, bases))
    lines = []
    for contig, start, bases in records:
        lines += [f">{contig}_{start + 1}", *(bases[n : n + 80] for n in range(0, len(bases), 80))]
    write(ROOT / "genomes" / f"{species.partition('_')[0]}.fa.gz", "\n".join([*lines, ""]))


def main(data):
    with gzip.open(data / "alignment.maf.gz", "rt") as stream:
        blocks = [block for block in stream.read().split("\n\n") if block.startswith("a ")]
    with gzip.open(data / "jgi_2008.gtf.gz", "rt") as stream:
        rows = [line.split("\t") for line in stream]
    for sequence, (start, end) in PIECES.items():
        leads = ((block, block.split("\n")[1].split(None, 4)) for block in blocks)
        kept = [
            (block, int(lead[2]), int(lead[2]) + int(lead[3]))
            for block, lead in leads
            if lead[1] == f"{TARGET}.{sequence}" and start <= int(lead[2]) < end
        ]
        text = "\n\n".join(["##maf version=1", *(block for block, _, _ in kept), ""])
        write(ROOT / "alignments" / f"{sequence}.maf.gz", text)
        if sequence == "chr_10":
            for species in (TARGET, *RELATIVES):
                write_genome(species, [block for block, _, _ in kept])
        own = [(row[8].split(";")[0].strip(), row) for row in rows if row[0] == sequence]
        cut = {name for name, row in own if int(row[3]) <= kept[0][1] or int(row[4]) > kept[-1][2]}
        genes = "".join("\t".join(row) for name, row in own if name not in cut)
        write(ROOT / "alignments" / f"{sequence}.genes.gff.gz", genes)


if __name__ == "__main__":
    main(Path(sys.argv[1]) / "zymoseptoria")
