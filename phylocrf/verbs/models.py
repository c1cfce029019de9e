"""Listing the models that come with phylocrf."""

from phylocrf.genefinder.model import Model
from phylocrf.learning import model_file


def bundled_models() -> dict[str, Model]:
    """Open the models that come with phylocrf.

    :return: Each by the name that `load_model` takes. Its `provenance` has the `clade` that it is
        meant for, its training `data`, and its `exon_f1` and `gene_f1` on held-out genes.
    """
    return {name: Model.load(path) for name, path in model_file.bundled_paths().items()}
