"""Check that the hot loops vectorise, by counting instructions on wide x86 registers."""

import os
import tempfile

from common import ROOT

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["NUMBA_CACHE_DIR"] = cache  # Cached kernels cannot be inspected.
        import phylocrf
        from phylocrf.data import alphabet, candidates
        from phylocrf.io.maf import blocks as maf_blocks
        from phylocrf.io.maf import rows as maf_rows
        from phylocrf.phylo import columns, consensus, pruning_kernels

        example = ROOT / "alignments/chr_10.maf.gz"
        phylocrf.predict("zymoseptoria", alignment=example)
        phylocrf.fit_tree(alignment=example, tree=ROOT / "trees/zymoseptoria.nwk")
        for kernel in (
            pruning_kernels._send,
            pruning_kernels._split,
            columns._digests,
            consensus._vote_bases,
            maf_blocks._encode_row,
            maf_rows._count_symbols,
            alphabet._number_kmers,
            alphabet._reverse,
            candidates._flag_motifs,
        ):
            assembly = kernel.inspect_asm(kernel.signatures[0]).splitlines()
            print(kernel.__name__, sum("ymm" in line or "zmm" in line for line in assembly))
