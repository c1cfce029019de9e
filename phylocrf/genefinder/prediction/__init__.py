"""From a gene model and a genome to genes and posteriors."""
