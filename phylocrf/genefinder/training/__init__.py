"""From known genes, or from none, to a gene model."""
