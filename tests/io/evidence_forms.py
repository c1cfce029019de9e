"""Small evidence files of every form. Blanks stand for tabs, and `~` for a blank in a column."""

from typing import NamedTuple


class Form(NamedTuple):
    text: str
    intervals: list[tuple]  # start, end, strand, kind, frame and score
    keeps_order: bool = False  # whether the format gives the order of its rows a meaning

    def lines(self, separator="\t"):
        return [
            line if line.startswith(("#", "track")) else line.replace(" ", separator)
            for line in self.text.strip("\n").splitlines()
        ]

    def written(self, separator="\t"):
        return "\n".join(self.lines(separator)).replace("~", " ") + "\n"


def spliced(strand, score, kind="transcribed", frames=(None, None)):
    """Blocks of 50 and 70 bases round the intron from 100 to 200."""
    return [
        (50, 100, strand, kind, frames[0], score),
        (100, 200, strand, "intron", None, score),
        (200, 270, strand, kind, frames[1], score),
    ]


def domain(target, target_length, query, query_length, description="-"):
    """A row of domtblout, for amino acids 3 to 12."""
    scores = "1e-9 40 0 1 1 1e-9 1e-9 33.5 0"
    positions = "1 20 3 12 1 14 0.9"
    names = f"{target} - {target_length} {query} - {query_length}"
    return f"{names} {scores} {positions} {description}"


def psl(matches, strand, start, end, sizes, starts):
    return f"{matches} 0 0 0 0 0 1 100 {strand} q 120 0 120 c 1000 {start} {end} 2 {sizes} 0,10, {starts}"  # noqa: E501


EXONERATE = """
Command~line:~[exonerate~--model~protein2genome~p.fa~g.fa]
C4~Alignment:
~~~~1~:~MetAla~:~2
vulgar:~p~0~40~.~c~50~270~+~99~M~16~48
# --- START OF GFF DUMP ---
c exonerate:protein2genome:local gene 51 270 99 + . gene_id~0~;~sequence~p~;~gene_orientation~+
c exonerate:protein2genome:local cds 51 100 . + .
c exonerate:protein2genome:local exon 51 100 . + . insertions~0~;~deletions~0
c exonerate:protein2genome:local splice5 101 102 . + . intron_id~1~;~splice_site~"GT"
c exonerate:protein2genome:local intron 101 200 . + . intron_id~1
c exonerate:protein2genome:local cds 201 270 . + .
c exonerate:protein2genome:local exon 201 270 . + . insertions~0~;~deletions~0
c exonerate:protein2genome:local similarity 51 270 99 + . alignment_id~0~;~Query~p
c exonerate:protein2genome:local gene 201 260 30 + . gene_id~0~;~sequence~q~;~gene_orientation~.
c exonerate:protein2genome:local cds 201 260 . + .
--~completed~exonerate~analysis
"""
BLASTX_ROW = "c P1 80 10 2 0 130 101 1 10 1e-5 44.5"
BLASTX = [(100, 130, "-", "coding", 1, 44.5)]
REPEAT = "463 1.3 0.6 1.7 c 11 60 (940) C L1 LINE (0) 50 1 1 *"
READ = "c 50 270 {} {} + 50 270 255,0,0 2 50,70 0,150"

FORMS = {
    "AUGUSTUS hints": Form(
        """
c b2h intron 101 200 0 . . mult=7;src=E
c b2h intron 301 400 0 + . pri=4;src=E
c b2h intron 501 600 12 - . ID=j3;mult=12;src=E
c x CDSpart 11 40 0 - 1 source=P
c x dss 701 701 1e-30 + . gb|X1~source=P
c x tts 900 900 0 + . source=M
""",
        [
            (10, 40, "-", "coding", 0, 1),
            (100, 200, ".", "intron", None, 7),
            (300, 400, "+", "intron", None, 1),
            (500, 600, "-", "intron", None, 12),
            (700, 701, "+", "donor", None, 1),
        ],
    ),
    "ProtHint": Form(
        """
c ProtHint start_codon 11 13 4 + 0 al_score=0.5;
c ProtHint Intron 101 200 57 + . al_score=0.4;~splice_sites=gt_ag;
c ProtHint stop_codon 298 300 3 + 0 al_score=0.2;
c ProtHint stop_codon 898 900 2 + 0 al_score=0.2;
""",
        [
            (10, 13, "+", "start", None, 4),
            (100, 200, "+", "intron", None, 57),
            (297, 300, "+", "stop", None, 3),
            (897, 900, "+", "stop", None, 2),
        ],
    ),
    "introns with one ID": Form(
        "c x intron 101 200 5 + . ID=i\nc x intron 401 500 6 + . ID=i",
        [(100, 200, "+", "intron", None, 5), (400, 500, "+", "intron", None, 6)],
    ),
    "MAKER transcript": Form(
        """
c . contig 1 1000 . . . ID=c
c est2genome expressed_sequence_match 51 270 900 + . ID=h
c est2genome match_part 51 100 900 + . ID=a;Parent=h;Target=t~1~50~+
c est2genome match_part 201 270 900 + . ID=b;Parent=h;Target=t~51~120~+
c repeatmasker match 601 700 9 + . ID=r
c repeatmasker match_part 601 700 9 + . ID=s;Parent=r;Target=L1~1~100~+
""",
        spliced("+", 900),
    ),
    "MAKER protein": Form(
        """
c protein2genome protein_match 51 270 80 - . ID=h
c protein2genome match_part 51 100 80 - . ID=a;Parent=h;Target=p~24~40
c protein2genome match_part 201 270 80 - . ID=b;Parent=h;Target=p~1~23
""",
        spliced("-", 80, "coding", (2, 0)),
    ),
    "MAKER blastx, whose gaps are no introns": Form(
        """
c blastx protein_match 52 260 80 + . ID=h
c blastx match_part 52 99 30 + . ID=a;Parent=h;Target=p~1~16
c blastx match_part 201 260 80 + . ID=b;Parent=h;Target=p~17~36
""",
        [(51, 99, "+", "coding", 0, 30), (200, 260, "+", "coding", 2, 80)],
    ),
    "MAKER gene finder": Form(
        """
c snap_masked match 51 270 8 + . ID=h
c snap_masked match_part 51 100 3 + . ID=a;Parent=h;Target=g~1~50~+
c snap_masked match_part 201 270 5 + . ID=b;Parent=h;Target=g~51~120~+
""",
        spliced("+", 8, "exon", (2, 0)),
    ),
    "MAKER repeats": Form(
        """
c . contig 1 1000 . . . ID=c
c repeatmasker match 51 270 9 + . ID=r
c repeatmasker match_part 51 100 9 + . ID=a;Parent=r;Target=L1~1~50~+
c repeatmasker match_part 201 270 9 + . ID=b;Parent=r;Target=L1~51~120~+
""",
        [(50, 100, ".", "region", None, 9), (200, 270, ".", "region", None, 9)],
    ),
    "PASA, with an ID used again": Form(
        """
c assembler cDNA_match 51 100 98 - . ID=align_1;Target=asmbl_1~71~120~+
c assembler cDNA_match 201 270 98 - . ID=align_1;Target=asmbl_1~1~70~+
c assembler cDNA_match 601 700 97 - . ID=align_1;Target=asmbl_1~1~100~+
""",
        [*spliced("-", 98), (600, 700, "-", "transcribed", None, 97)],
    ),
    "EVM protein": Form(
        """
c nap nucleotide_to_protein_match 51 100 61 + . ID=m1;Target=p~1~17
c nap nucleotide_to_protein_match 201 270 61 + . ID=m1;Target=p~17~40
""",
        spliced("+", 61, "coding", (2, 0)),
    ),
    "protein with a frameshift in no known block": Form(
        """
c ALN nucleotide_to_protein_match 1 30 7 + . ID=m
c ALN nucleotide_to_protein_match 51 100 7 + . ID=m
c ALN nucleotide_to_protein_match 201 271 7 + . ID=m
""",
        [
            (0, 30, "+", "coding", 0, 7),
            (30, 50, "+", "intron", None, 7),
            (50, 100, "+", "coding", None, 7),
            (100, 200, "+", "intron", None, 7),
            (200, 271, "+", "coding", 1, 7),
        ],
    ),
    "GMAP antisense": Form(
        """
c db cDNA_match 51 100 100 + . ID=t.path1;Dir=antisense;Target=t~1~50;Gap=M50
c db cDNA_match 201 270 100 + . ID=t.path1;Dir=antisense;Target=t~51~120;Gap=M70
""",
        spliced("-", 100),
    ),
    "GMAP on one row": Form(
        "c db EST_match 51 270 99 - . ID=t;Dir=antisense;Target=t~1~119~-;Gap=M50~N100~M9~D1~M60",
        spliced("-", 99),
    ),
    "GMAP gene, with the place in the codon for a phase": Form(
        """
c db mRNA 51 270 . + . ID=m
c db exon 51 100 100 + . Parent=m;Target=t~1~50~+
c db exon 201 270 100 + . Parent=m;Target=t~51~120~+
c db CDS 81 100 100 + 0 Parent=m;Target=t~31~50~+
c db CDS 201 251 100 + 2 Parent=m;Target=t~51~101~+
""",
        sorted(
            [*spliced("+", 100), (80, 100, "+", "exon", 2, 100), (200, 251, "+", "exon", 0, 100)]
        ),
    ),
    "Spaln": Form(
        """
c ALN gene 51 270 310 - . ID=gene1
c ALN mRNA 51 270 310 - . ID=mRNA1;Parent=gene1
c ALN cds 201 270 200 - 0 ID=cds1;Parent=mRNA1;Target=p~1~23~+
c ALN cds 51 100 110 - 2 ID=cds2;Parent=mRNA1;Target=p~24~40~+
""",
        spliced("-", 310, "exon", (2, 0)),
    ),
    "exonerate protein": Form(
        EXONERATE,
        sorted([*spliced("+", 99, "exon", (2, 0)), (200, 260, "+", "exon", 2, 30)]),
        keeps_order=True,
    ),
    "exonerate antisense transcript": Form(
        """
c exonerate:est2genome gene 51 270 600 + . gene_id~0~;~sequence~t~;~gene_orientation~-
c exonerate:est2genome utr5 51 100 . + .
c exonerate:est2genome exon 51 100 . + . insertions~0~;~deletions~0
c exonerate:est2genome exon 201 270 . + . insertions~0~;~deletions~0
c exonerate:est2genome gene 501 600 7 + . gene_id~0~;~sequence~u~;~gene_orientation~.
c exonerate:est2genome exon 501 600 . + . insertions~0~;~deletions~0
""",
        [*spliced("-", 600), (500, 600, "+", "transcribed", None, 7)],
    ),
    "miniprot, with a frameshift": Form(
        """
##PAF x
c miniprot mRNA 51 273 55 + . ID=M1;Frameshift=1
c miniprot CDS 51 100 9 + 0 Parent=M1
c miniprot CDS 201 270 9 + 2 Parent=M1
c miniprot stop_codon 271 273 0 + 0 Parent=M1
""",
        [*spliced("+", 55, "exon", (2, 0))[:2], (200, 273, "+", "exon", 1, 55)],
    ),
    "two runs' genes with one ID": Form(
        """
c x mRNA 51 270 0.5 + . ID=g1
c x CDS 51 100 . + 0 Parent=g1
c x CDS 201 270 . + 1 Parent=g1
c x mRNA 601 690 0.25 + . ID=g1
c x CDS 601 690 . + 0 Parent=g1
""",
        [*spliced("+", 0.5, "exon", (2, 0)), (600, 690, "+", "exon", 0, 0.25)],
    ),
    "GTF with one ID, zeros for phases and no parents": Form(
        """
c protein_coding CDS 51 100 . + 0 transcript_id~"t";
c protein_coding CDS 201 267 . + 0 transcript_id~"t";
c protein_coding stop_codon 268 270 . + 0 transcript_id~"t";
c protein_coding CDS 601 690 . + 0 transcript_id~"t";
""",
        [*spliced("+", 1, "exon", (2, 0)), (600, 690, "+", "exon", 0, 1)],
    ),
    "JGI, with stray codon rows": Form(
        """
c JGI CDS 51 100 . + 0 name~"g"
c JGI stop_codon 51 53 . + 0 name~"g"
c JGI CDS 201 270 . + 1 name~"g"
c JGI start_codon 201 203 . + 0 name~"g"
""",
        spliced("+", 1, "exon", (2, 0)),
    ),
    "exonerate's cds rows alone": Form(
        "c exonerate:protein2genome cds 51 100 . + .\nc exonerate:protein2genome cds 501 560 . + .",
        [(50, 100, "+", "exon", None, 1), (500, 560, "+", "exon", None, 1)],
    ),
    "placeholders for IDs": Form(
        "c x CDS 51 100 . + 0 Parent=.\nc x CDS 501 560 . + 1 Parent=.",
        [(50, 100, "+", "exon", 2, 1), (500, 560, "+", "exon", 0, 1)],
    ),
    "one transcript with two CDS": Form(
        """
c x mRNA 51 690 . + . ID=t
c x CDS 51 100 . + 0 ID=a;Parent=t
c x CDS 201 270 . + 1 ID=a;Parent=t
c x CDS 601 690 . + 0 ID=b;Parent=t
""",
        [*spliced("+", 1, "exon", (2, 0)), (600, 690, "+", "exon", 0, 1)],
    ),
    "transcripts": Form(
        "c s exon 51 100 . + . Parent=t\nc s exon 201 270 . + . Parent=t", spliced("+", 1)
    ),
    "repeat GFF": Form("c RM similarity 11 60 8 - . Target=L1", [(10, 60, ".", "region", None, 8)]),
    "STAR": Form("c 101 200 2 1 0 9 3 40", [(100, 200, "-", "intron", None, 9)]),
    "regtools": Form(
        "c 80 230 JUNC1 60 ? 80 230 255,0,0 2 20,30 0,120", [(100, 200, ".", "intron", None, 60)]
    ),
    "junctions whose thick part is the intron": Form(
        "c 80 230 x 12 + 100 200 0 2 20,30 0,120", [(100, 200, "+", "intron", None, 12)]
    ),
    "reads that are all spliced": Form(READ.format("read/1", 255), spliced("+", 255)),
    "BED genes": Form(
        "c 10 300 g 0 + 50 270 0 2 90,100, 0,190,\nc 500 600 n 0 - 500 500 0 1 100, 0,",
        [*spliced("+", 1, "exon", (2, 0)), (500, 600, "-", "transcribed", None, 1)],
    ),
    "genePred, incomplete at its 5' end": Form(
        "t c + 50 270 50 270 2 50,200, 100,270, 0 g incmpl incmpl 1,0,",
        spliced("+", 1, "exon", (1, 2)),
    ),
    "refFlat": Form("g t c - 10 300 50 270 2 10,200, 100,300,", spliced("-", 1, "exon", (2, 0))),
    "BED as R writes it": Form(
        '"chrom" "start" "end"\n"c" 10 60', [(10, 60, ".", "region", None, 1)], keeps_order=True
    ),
    "BED": Form("c 10 60", [(10, 60, ".", "region", None, 1)]),
    "BED with a number among its names": Form(
        "c 0 5 7\nc 10 15 L1\nc 20 25 L2",
        [(start, start + 5, ".", "region", None, 1) for start in (0, 10, 20)],
    ),
    "blastx": Form(BLASTX_ROW, BLASTX),
    "blastn": Form(
        "t c 99 30 0 0 1 30 130 101 1e-5 50", [(100, 130, ".", "transcribed", None, 50)]
    ),
    "tblastn with chosen columns": Form(
        "# Fields: subject acc.ver, s. start, s. end, query acc.ver, q. start, q. end\n"
        "c 101 130 P1 1 10",
        [(100, 130, "+", "coding", 1, 1)],
    ),
    "DIAMOND's simple header": Form(
        "sseqid qseqid bitscore qstart qend sstart send\nP1 c 44.5 130 101 1 10",
        BLASTX,
        keeps_order=True,
    ),
    "DIAMOND's verbose header": Form(
        "# Fields: Query ID, Subject ID, Start of alignment in query, End of alignment in query, "
        "Start of alignment in subject, End of alignment in subject, Raw score, Bit score\n"
        "c P1 130 101 1 10 99 44.5",
        BLASTX,
    ),
    "hmmsearch of esl-translate": Form(
        domain("orf1", 50, "Kinase", 90, "source=c~coords=400..251~length=50"),
        [(364, 394, "-", "coding", 1, 33.5)],
    ),
    "hmmsearch of getorf": Form(
        domain("c_7", 50, "Kinase", 90, "[101~-~250]"), [(106, 136, "+", "coding", 1, 33.5)]
    ),
    "hmmscan of bedtools": Form(
        domain("Kinase", 90, "g::c:100-250(+)", 50), [(106, 136, "+", "coding", 1, 33.5)]
    ),
    "hmmscan of samtools, without the stop": Form(
        domain("Kinase", 90, "c:101-250(+)", 49), [(106, 136, "+", "coding", 1, 33.5)]
    ),
    "hmmsearch of seqkit sliding": Form(
        domain("c_sliding:101-250_frame=-2", 49, "Kinase", 90),
        [(213, 243, "-", "coding", 0, 33.5)],
    ),
    "PSL": Form(psl(120, "-", 50, 270, "50,70,", "50,200,"), spliced(".", 120)),
    "PSL with a bin": Form("585 " + psl(120, "+", 50, 270, "50,70,", "50,200,"), spliced(".", 120)),
    "protein PSL": Form(
        psl(20, "+-", 70, 230, "10,10,", "770,900,"),
        [
            (70, 100, "-", "coding", 1, 20),
            (100, 200, "-", "intron", None, 20),
            (200, 230, "-", "coding", 2, 20),
        ],
    ),
    "bedGraph": Form(
        "c 0 2 NA\nc 2 4 inf\nc 4 5 0,5\nc 5 9 0\nc 9 12 -1.5\nc 12 13 1,250",
        [
            (4, 5, ".", "value", None, 0.5),
            (5, 9, ".", "value", None, 0),
            (9, 12, ".", "value", None, -1.5),
            (12, 13, ".", "value", None, 1.25),
        ],
    ),
    "bedGraph under column names": Form(
        "chrom start end depth\nc 5 9 0.1", [(5, 9, ".", "value", None, 0.1)], keeps_order=True
    ),
    "wig": Form(
        "fixedStep chrom=c start=6 step=10 span=2\n1\n2\nvariableStep chrom=c\n31 4",
        [
            (5, 7, ".", "value", None, 1),
            (15, 17, ".", "value", None, 2),
            (30, 31, ".", "value", None, 4),
        ],
        keeps_order=True,
    ),
    "RepeatMasker": Form(
        f"SW perc perc\nscore div.\n\n{REPEAT}", [(10, 60, ".", "region", None, 463)]
    ),
    "RepeatMasker with HMMER": Form(
        f"bit perc perc\nscore div.\n{REPEAT}", [(10, 60, ".", "region", None, 463)]
    ),
}
