"""Drawing genomes and alignments from a model."""
