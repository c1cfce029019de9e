"""Recipes, scorers, objectives, optimisers and model files. Nothing here knows a gene."""
