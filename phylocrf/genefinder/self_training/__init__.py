"""Training a gene finder on a genome that has no known genes."""
