"""Multiple alignments in MAF or aligned FASTA."""
