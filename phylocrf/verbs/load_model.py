"""Opening a model of either kind."""

from typing import cast

from phylocrf.genefinder.model import Model
from phylocrf.io.files import FilePath
from phylocrf.learning.model import load_any
from phylocrf.segmenter.model import LabelModel


def load_model(source: Model | LabelModel | FilePath) -> Model | LabelModel:
    """Open a model. Loading runs no code from the file.

    :param source: A model file, or the name of a bundled model. A model is given back.
    :return: A `Model` if it was trained on genes, and a `LabelModel` if on labels.
    :raises InputError: If there is no such model, it is damaged, or it uses a feature of your own
        that has not been defined.
    """
    kinds = {kind.task: kind for kind in (Model, LabelModel)}
    return cast(Model | LabelModel, load_any(source, kinds))
