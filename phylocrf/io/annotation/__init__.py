"""Reading coding structures from GFF3, GTF, GFF2, genePred and BED12, told apart by content.

`reader` hands each line to `tables` or to `rows`. `assembly` makes transcripts of GFF's rows,
with `chains` to keep apart those that share an ID. `genes` then groups the isoforms.
"""

from phylocrf.io.annotation.columns import (
    gff_attributes,
    gff_span,
    is_gff,
    split_fields,
    whole_number,
    whole_numbers,
)
from phylocrf.io.annotation.reader import Annotation, load_annotation, read_annotation

__all__ = [
    "Annotation",
    "gff_attributes",
    "gff_span",
    "is_gff",
    "load_annotation",
    "read_annotation",
    "split_fields",
    "whole_number",
    "whole_numbers",
]
