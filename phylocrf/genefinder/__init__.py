"""The gene grammar, and the training, prediction and evaluation of gene models."""
