"""Aligning relatives to the target, so that each target base has at most one base of each.

minimap2 finds the matches (`search.py`), those that are collinear win (`collinear.py`), and
`relatives.py` runs both over whole genomes.
"""
