"""Describing input files, and saying whether their names agree."""

from phylocrf.studies.inspection.descriptions import Description
from phylocrf.studies.inspection.inspect_files import Inspection, inspect

__all__ = ["Description", "Inspection", "inspect"]
