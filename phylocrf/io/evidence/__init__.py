"""Reading evidence: hints, junctions, alignments, hits, predictions, repeats and tracks."""

from phylocrf.io.evidence.reader import read_evidence, read_source

__all__ = ["read_evidence", "read_source"]
